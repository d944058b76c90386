#include "trace/input/raw_maps.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/lines.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"

namespace hodo::trace {
namespace {

constexpr std::size_t max_raw_mappings = 100'000;

/// A spreadsheet's row of titles, if the columns are in our order.
bool is_row_of_titles(FieldReader fields) {
  const auto is = [](std::string_view title, std::string_view one, std::string_view other) {
    return is_same_title(title, one) || is_same_title(title, other);
  };
  return is(fields.next(), "address", "start") && is(fields.next(), "size", "length") &&
         is(fields.next(), "offset", "file offset") && is(fields.rest(), "path", "file");
}

std::uint64_t hex_in_maps(std::string_view field, std::string_view meaning) {
  if (const auto number = parse_hex(field)) return *number;
  if (field.empty()) throw Error{fmt::format("it has no {}", meaning), ""};
  const bool looks_plain = with_plain_spaces(field) == field;
  throw Error{fmt::format("its {}, '{}', {}", meaning, fit_width(field, 40),
                          looks_plain ? "is not a number in hex" : "holds a non-breaking or invisible space"),
              ""};
}

/// "START-END r-xp OFFSET DEVICE INODE PATH", after its first field. The size is 0 unless it maps code from a file.
RawMapping parse_proc_maps_line(std::string_view range, FieldReader& fields) {
  const std::size_t dash = range.find('-');
  const std::uint64_t start = hex_in_maps(range.substr(0, dash), "start");
  const std::uint64_t end = hex_in_maps(range.substr(dash + 1), "end");
  if (end < start) throw Error{"its end comes before its start", ""};
  const std::string rights = to_lower(fields.next());
  const std::uint64_t offset = hex_in_maps(fields.next(), "file offset");
  fields.next();  // The device.
  const bool has_inode = parse_unsigned(fields.next()).has_value();
  const bool executes = rights.find('x') != std::string::npos;
  if (rights.find_first_not_of("rwxps-") != std::string::npos || (executes && !has_inode)) {
    throw Error{"it starts with a range, but does not go on as a line of /proc/PID/maps does", ""};
  }
  const bool holds_code = executes && !fields.rest().empty();
  return {start, holds_code ? end - start : 0, offset, std::string{fields.rest()}};
}

RawMapping parse_maps_line(FieldReader fields) {
  const std::string_view first = fields.next();
  if (first.find('-') != std::string_view::npos) return parse_proc_maps_line(first, fields);
  RawMapping mapping{hex_in_maps(first, "address"), hex_in_maps(fields.next(), "size"),
                     hex_in_maps(fields.next(), "file offset"), std::string{fields.rest()}};
  if (mapping.path.empty()) throw Error{"it has no path", ""};
  if (mapping.size > ~mapping.address) throw Error{"it runs past the last address", ""};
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
  require_plain_text(text, file_name);
  std::map<std::uint64_t, RawMapping> mappings;
  for (LineReader lines{text}; const auto line = lines.next();) {
    if (line->empty()) continue;
    const FieldReader fields{*line};
    if (fields.says_nothing() || is_row_of_titles(fields)) continue;
    try {
      cover_with(parse_maps_line(fields), mappings);
    } catch (const Error& error) {
      throw Error{fmt::format("cannot read line {} of '{}'", lines.number(), file_name), error.what(),
                  "write the address, size and file offset in hex, then the path, with plain spaces between; start a "
                  "comment with #"};
    }
    if (mappings.size() > max_raw_mappings) {
      throw Error{fmt::format("cannot read '{}'", file_name),
                  fmt::format("it has more than the limit of {}", counted(max_raw_mappings, "mapping")),
                  "list only the code that was traced"};
    }
  }
  std::vector<RawMapping> sorted;
  sorted.reserve(mappings.size());
  for (auto& entry : mappings) sorted.push_back(std::move(entry.second));
  return sorted;
}

}  // namespace hodo::trace
