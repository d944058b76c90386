#include "unwind/frame_table.hpp"

#include <algorithm>

#include "unwind/program.hpp"

namespace hodo::unwind {

FrameTable::FrameTable(FrameSections sections)
    : sections_{std::move(sections)}, search_table_{sections_.eh_frame_hdr, sections_.eh_frame_hdr_address} {}

std::optional<Description> FrameTable::find_in_eh_frame(ElfAddress address) const {
  const FrameSection section{sections_.eh_frame, sections_.eh_frame_address, true};
  if (search_table_.empty()) return eh_frame_.get([&] { return Scanned{section}; }).find(address);
  const auto entry = search_table_.before(address);
  const auto found = entry ? read_description(section, entry->description - sections_.eh_frame_address) : std::nullopt;
  return found && found->covers(address) ? found : std::nullopt;
}

FrameTable::Scanned::Scanned(const FrameSection& frames) : section{frames} {
  for (std::optional<std::uint64_t> offset = 0; offset; offset = next_entry(section, *offset)) {
    const auto description = read_description(section, *offset);
    // A linker leaves the entries of functions that it dropped at address 0.
    if (description && description->start != ElfAddress{}) starts.emplace_back(description->start, *offset);
  }
  std::sort(starts.begin(), starts.end());
}

std::optional<Description> FrameTable::Scanned::find(ElfAddress address) const {
  const auto next = std::upper_bound(starts.begin(), starts.end(), std::pair{address, UINT64_MAX});
  const auto found = next == starts.begin() ? std::nullopt : read_description(section, next[-1].second);
  return found && found->covers(address) ? found : std::nullopt;
}

Rule FrameTable::rule_at(ElfAddress address) const {
  auto description = find_in_eh_frame(address);
  if (!description && sections_.debug_frame) {
    description = debug_frame_.get([&] { return Scanned{{sections_.debug_frame(), {}, false}}; }).find(address);
  }
  return description ? run_program(*description, address) : Rule{};
}

Rule rule_in_only_function(Bytes eh_frame, std::uint64_t offset) {
  const FrameSection section{eh_frame};
  const auto after_common_entry = next_entry(section, 0);
  const auto description = after_common_entry ? read_description(section, *after_common_entry) : std::nullopt;
  return description && offset < description->size ? run_program(*description, description->start + offset) : Rule{};
}

}  // namespace hodo::unwind
