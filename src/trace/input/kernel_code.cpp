#include "trace/input/kernel_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/error.hpp"

namespace hodo::trace {
namespace {

constexpr std::uint64_t small_page = 4 << 10;
constexpr std::uint64_t huge_page = 2 << 20;

/// The bytes from `first` to `last`, or none unless the file has them all in a row.
Bytes image_bytes(const symbols::Binary& image, ElfAddress first, ElfAddress last) {
  const auto from = image.offset_of(first);
  const auto to = image.offset_of(last);
  return from && to && *to - *from == last - first ? slice(image.bytes_at(*from), 0, last - first + 1) : Bytes{};
}

}  // namespace

KernelCode::KernelCode(const perfdata::Recording& recording, symbols::Library& library, const std::string& kcore) {
  if (auto contents = library.kernel_memory(kcore)) kcore_ = symbols::Binary::parse(std::move(*contents));
  if (!kcore.empty() && !kcore_) {
    throw Error{fmt::format("cannot read kernel code from '{}'", kcore), "it is not a readable ELF file",
                "give the file 'kcore' that 'perf record --kcore' saved"};
  }
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment moment) {
    if (record.header.type != PERF_RECORD_TEXT_POKE) return;
    Cursor body{record.body};
    const pt::Address address = body.u64();
    const std::uint16_t old_size = body.u16();
    const std::uint16_t new_size = body.u16();
    body.skip(old_size);
    const Bytes bytes = body.take(new_size);
    if (bytes.empty()) return;
    for (auto page = address / small_page; page <= (address + (new_size - 1U)) / small_page; ++page) {
      patches_by_page_[page].push_back(patches_.size());
    }
    patches_.push_back({moment, address, bytes, old_size == 0});
  });
}

std::size_t KernelCode::version_at(Moment moment, Moment& until) const {
  const auto next =
      std::partition_point(patches_.begin(), patches_.end(), [&](auto& patch) { return patch.moment <= moment; });
  if (next != patches_.end()) until = std::min(until, next->moment);
  return static_cast<std::size_t>(next - patches_.begin());
}

template <class BytesBetween>
std::optional<pt::CodeRegion> KernelCode::block_at(pt::Address address, pt::Address lowest, pt::Address highest,
                                                   std::size_t version, BytesBetween bytes_between) const {
  for (std::uint64_t size = huge_page; size != 0; size /= 2) {
    const pt::Address first = std::max(address & ~(size - 1), lowest);
    const pt::Address last = std::min(address | (size - 1), highest);
    // Patches are kept a page at a time.
    const auto page = patches_by_page_.lower_bound(first / small_page);
    const bool has_patches = page != patches_by_page_.end() && page->first <= last / small_page;
    if (has_patches && size > small_page) continue;
    const Bytes bytes = bytes_between(first, last);
    if (!bytes.empty()) return has_patches ? patched(region_of(first, bytes), version) : region_of(first, bytes);
  }
  return new_code_at(address, version);
}

std::optional<pt::CodeRegion> KernelCode::region_at(const Mapping& mapping, const replay::ModuleSource& source,
                                                    pt::Address address, std::size_t version) const {
  const symbols::Binary* image = kcore_ ? kcore_.get() : source.binary;
  if (image == nullptr) return new_code_at(address, version);
  const auto in_image = [&](pt::Address at) {
    return kcore_ ? ElfAddress{at} : source.kernel->vmlinux_address(at + source.kernel_slide);
  };
  return block_at(address, raw(mapping.start), raw(mapping.end) - 1, version, [&](pt::Address first, pt::Address last) {
    return image_bytes(*image, in_image(first), in_image(last));
  });
}

std::optional<pt::CodeRegion> KernelCode::unmapped_region_at(pt::Address address, std::size_t version) const {
  return block_at(address, 0, UINT64_MAX, version, [&](pt::Address first, pt::Address last) {
    return kcore_ ? image_bytes(*kcore_, ElfAddress{first}, ElfAddress{last}) : Bytes{};
  });
}

std::optional<pt::CodeRegion> KernelCode::new_code_at(pt::Address address, std::size_t version) const {
  const auto page = patches_by_page_.find(address / small_page);
  if (page == patches_by_page_.end()) return std::nullopt;
  for (auto index = std::ranges::lower_bound(page->second, version); index != page->second.begin();) {
    const Patch& patch = patches_[*--index];
    if (!patch.is_new_code || address - patch.address >= patch.bytes.size()) continue;
    const pt::Address first = std::max(patch.address, page->first * small_page);
    const Bytes rest = patch.bytes.subspan(first - patch.address);
    return patched(region_of(first, rest.first(std::min(rest.size(), small_page - first % small_page))), version);
  }
  return std::nullopt;
}

pt::CodeRegion KernelCode::patched(pt::CodeRegion page, std::size_t version) const {
  const auto& all = patches_by_page_.at(page.start / small_page);
  const std::span made{all.begin(), std::lower_bound(all.begin(), all.end(), version)};
  if (made.empty()) return page;
  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] =
      patched_pages_.try_emplace({page.start, page.bytes.size(), made.size()}, page.bytes.begin(), page.bytes.end());
  for (const std::size_t index : is_new ? made : made.first(0)) {
    pt::Address address = patches_[index].address;
    for (const std::byte value : patches_[index].bytes) {
      if (page.contains(address)) entry->second[address - page.start] = value;
      ++address;
    }
  }
  return region_of(page.start, entry->second);
}

}  // namespace hodo::trace
