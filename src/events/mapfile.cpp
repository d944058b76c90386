#include "events/mapfile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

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

constexpr std::array<std::string_view, 5> mapfile_titles{"Family-model", "Filename", "EventType", "Core Type",
                                                         "Core Role Name"};
using MapfileColumns = std::array<std::size_t, mapfile_titles.size()>;

/// Where each of `mapfile_titles` is, if this is the row of titles.
std::optional<MapfileColumns> columns_titled(const std::vector<std::string_view>& cells) {
  MapfileColumns columns{};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto is_title = [&](std::string_view cell) { return equal_ignoring_case(cell, mapfile_titles[i]); };
    columns[i] = static_cast<std::size_t>(std::find_if(cells.begin(), cells.end(), is_title) - cells.begin());
  }
  const bool has_needed = std::max({columns[0], columns[1], columns[2]}) < cells.size();
  return has_needed ? std::optional{columns} : std::nullopt;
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
  MapfileColumns columns{0, 2, 3, 4, 6};
  for (const auto line : split_lines(text)) {
    const auto cells = mapfile_cells(line);
    if (const auto titled = columns_titled(cells)) {
      columns = *titled;
      continue;
    }
    const auto cell = [&](std::size_t title) { return columns[title] < cells.size() ? cells[columns[title]] : ""; };
    if (cell(2).empty()) continue;
    has_any_row = true;
    if (!key_matches(cell(0), cpu)) continue;
    rows.push_back({fmt::format("{}{}{}", folder, cell(1).starts_with('/') ? "" : "/", cell(1)), to_lower(cell(2)),
                    core_pmu_of(cell(3), cell(4))});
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
