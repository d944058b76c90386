#include "trace/input/raw_maps.hpp"

#include <fmt/core.h>

#include <iterator>
#include <map>
#include <utility>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/lines.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_table.hpp"

namespace hodo::trace {
namespace {

constexpr std::size_t max_raw_mappings = 100'000;

constexpr TypedColumn raw_maps_columns[] = {
    {"address", "start"}, {"size", "length"}, {"offset", "file offset"}, {"path", "file"}};

Error bad_mapping(const std::string& cause) {
  return {cause, "", "write the address, size and file offset in hex, then the path; start a comment with #"};
}

std::uint64_t hex_in_maps(std::string_view field, std::string_view meaning) {
  if (const auto number = parse_hex(field)) return *number;
  if (field.empty()) throw bad_mapping(fmt::format("it has no {}", meaning));
  throw bad_mapping(fmt::format("its {}, '{}', is not a number in hex", meaning, fit_width(field, 40)));
}

/// "START-END r-xp OFFSET DEVICE INODE PATH", as the kernel writes it. The size is 0 unless it maps code from a file.
RawMapping parse_proc_maps_line(std::string_view line) {
  const std::string_view range = take_word(line);
  const std::size_t dash = range.find('-');
  const auto start = parse_hex(range.substr(0, dash));
  const auto end = parse_hex(range.substr(dash + 1));
  const std::string rights = to_lower(take_word(line));
  const auto offset = parse_hex(take_word(line));
  take_word(line);  // The device.
  const bool has_inode = parse_unsigned(take_word(line)).has_value();
  const bool executes = rights.find('x') != std::string::npos;
  if (dash == std::string_view::npos || !start || !end || !offset || (executes && !has_inode) ||
      rights.find_first_not_of("rwxps-") != std::string::npos) {
    throw bad_mapping("it starts with a range, but is not a line of /proc/PID/maps as the kernel writes it");
  }
  if (*end < *start) throw bad_mapping("its end comes before its start");
  const std::string path{trim(line)};
  return {*start, executes && !path.empty() ? *end - *start : 0, *offset, path};
}

RawMapping parse_maps_row(const TypedRow& row) {
  const std::string address = row.plain(0);
  const std::size_t dash = address.find('-');
  if (dash != std::string::npos && parse_hex(address.substr(0, dash))) return parse_proc_maps_line(row.line);
  RawMapping mapping{hex_in_maps(address, "address"), hex_in_maps(row.plain(1), "size"),
                     hex_in_maps(row.plain(2), "file offset"), row.verbatim(3)};
  if (mapping.path.empty()) throw bad_mapping("it has no path");
  if (mapping.size > ~mapping.address) throw bad_mapping("it runs past the last address");
  return mapping;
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

void cover_with(const RawMapping& mapping, std::map<std::uint64_t, RawMapping>& mappings) {
  if (mapping.size == 0) return;
  const std::uint64_t end = mapping.address + mapping.size;
  split_raw_mapping(mappings, mapping.address);
  split_raw_mapping(mappings, end);
  mappings.erase(mappings.lower_bound(mapping.address), mappings.lower_bound(end));
  mappings.emplace(mapping.address, mapping);
}

}  // namespace

std::vector<RawMapping> parse_raw_maps(std::string_view text, const std::string& file_name) {
  std::map<std::uint64_t, RawMapping> mappings;
  read_typed_table(text, file_name, {.columns = raw_maps_columns, .spaces_separate = true}, [&](const TypedRow& row) {
    cover_with(parse_maps_row(row), mappings);
    if (mappings.size() > max_raw_mappings) {
      throw Error{fmt::format("it has more than the limit of {}", counted(max_raw_mappings, "mapping")), "",
                  "list only the code that was traced"};
    }
  });
  std::vector<RawMapping> sorted;
  sorted.reserve(mappings.size());
  for (auto& entry : mappings) sorted.push_back(std::move(entry.second));
  return sorted;
}

}  // namespace hodo::trace
