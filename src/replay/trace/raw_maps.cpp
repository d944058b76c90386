#include "replay/trace/raw_maps.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace hodo::replay {
namespace {

std::string_view take_maps_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(field.size()));
  return field;
}

/// Nothing if malformed; a size of 0 for a line that maps no code.
std::optional<RawMapping> parse_maps_line(std::string_view line) {
  const std::string_view first = take_maps_field(line);
  const std::string_view second = take_maps_field(line);
  const auto offset = parse_hex(take_maps_field(line));
  const std::size_t dash = first.find('-');
  const auto address = parse_hex(first.substr(0, dash));
  if (!address || !offset) return std::nullopt;

  if (dash == std::string_view::npos) {
    const auto size = parse_hex(second);
    if (!size || line.empty() || *size > ~*address) return std::nullopt;
    return RawMapping{*address, *size, *offset, std::string{line}};
  }
  const auto end = parse_hex(first.substr(dash + 1));
  if (!end || *end < *address) return std::nullopt;
  take_maps_field(line);  // The device and the inode.
  take_maps_field(line);
  const bool holds_code = second.find('x') != std::string_view::npos && !line.empty();
  return RawMapping{*address, holds_code ? *end - *address : 0, *offset, std::string{line}};
}

/// Makes `address` a boundary, by splitting the mapping that spans it.
void split_raw_mapping(std::map<std::uint64_t, RawMapping>& mappings, std::uint64_t address) {
  const auto next = mappings.lower_bound(address);
  if (next == mappings.begin()) return;
  RawMapping& before = std::prev(next)->second;
  const std::uint64_t kept = address - before.address;
  if (kept >= before.size) return;
  mappings.emplace(address, RawMapping{address, before.size - kept, before.offset + kept, before.path});
  before.size = kept;
}

}  // namespace

std::vector<RawMapping> parse_raw_maps(std::string_view text, const std::string& file_name) {
  require_plain_text(text, file_name);
  std::map<std::uint64_t, RawMapping> mappings;
  std::size_t number = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const auto mapping = parse_maps_line(line);
    if (!mapping) {
      throw Error{fmt::format("cannot read line {} of '{}'", number, file_name), "it does not describe a mapping",
                  "write the address, size and file offset in hex, then the path; start a comment with #"};
    }
    if (mapping->size == 0) continue;
    const std::uint64_t end = mapping->address + mapping->size;
    split_raw_mapping(mappings, mapping->address);
    split_raw_mapping(mappings, end);
    mappings.erase(mappings.lower_bound(mapping->address), mappings.lower_bound(end));
    mappings.emplace(mapping->address, *mapping);
  }
  std::vector<RawMapping> sorted;
  sorted.reserve(mappings.size());
  for (auto& entry : mappings) sorted.push_back(std::move(entry.second));
  return sorted;
}

}  // namespace hodo::replay
