#include "events/mapfile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "events/sysfs.hpp"

namespace hodo::events {
namespace {

/// Empty cells are kept. Spreadsheets may quote cells and, in some locales, separate them by semicolons.
std::vector<std::string_view> mapfile_cells(std::string_view line) {
  std::vector<std::string_view> cells;
  for (std::size_t start = 0; start <= line.size();) {
    const auto end = std::min(line.find_first_of(",;\t", start), line.size());
    auto cell = trim(line.substr(start, end - start));
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') cell = trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    start = end + 1;
  }
  return cells;
}

/// A key is VENDOR-FAMILY-MODEL, then perhaps steppings such as "-[01234]".
bool key_matches(std::string_view key, const CpuId& cpu) {
  return matches_wildcard(key, cpu.text()) ||
         matches_wildcard(key, fmt::format("{}-{}-{:X}", cpu.vendor, cpu.family, cpu.model));
}

std::string core_pmu_of(std::string_view core_type, std::string_view role) {
  if (equal_ignoring_case(role, "LowPower_Atom")) return "cpu_lowpower";
  const auto type = parse_hex(core_type);
  return type == 0x20 ? "cpu_atom" : type == 0x40 ? "cpu_core" : "cpu";
}

}  // namespace

std::vector<MappedFileRow> parse_mapfile(std::string_view text, const std::string& folder, const CpuId& cpu) {
  const auto name = folder + "/mapfile.csv";
  require_plain_text(text, name);
  std::vector<MappedFileRow> rows;
  bool has_any_row = false;
  for (const auto line : split_lines(text)) {
    auto cells = mapfile_cells(line);
    if (cells.size() < 4) continue;
    has_any_row = true;
    cells.resize(7);
    if (!key_matches(cells[0], cpu)) continue;
    rows.push_back({fmt::format("{}{}{}", folder, cells[2].starts_with('/') ? "" : "/", cells[2]), to_lower(cells[3]),
                    core_pmu_of(cells[4], cells[6])});
  }
  if (!has_any_row) {
    throw Error{fmt::format("cannot read '{}'", name),
                "no line has the columns Family-model,Version,Filename,EventType",
                "take the file from https://github.com/intel/perfmon"};
  }
  return rows;
}

std::vector<MappedFileRow> find_mapped_files(std::string_view event_path, const CpuId& cpu) {
  for (const auto piece : split(event_path, ":")) {
    const std::string folder{piece};
    const auto path = folder + "/mapfile.csv";
    if (!is_readable(path)) {
      throw Error{fmt::format("cannot use the event path '{}'", folder), "it has no readable mapfile.csv",
                  "point --event-path or HODO_EVENT_PATH at a copy of https://github.com/intel/perfmon"};
    }
    if (auto rows = parse_mapfile(read_file(path), folder, cpu); !rows.empty()) return rows;
  }
  return {};
}

}  // namespace hodo::events
