#include "events/mapfile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

constexpr std::size_t max_mapfile_size = 1 << 20;
constexpr std::size_t max_files_for_cpu = 64;

using Cells = std::vector<std::string>;

/// Spreadsheets separate cells by commas, or by semicolons where the comma is the decimal mark, and may quote them.
/// Empty cells are kept.
Cells mapfile_cells(std::string_view line) {
  Cells cells(1);
  std::string separators = ",;\t";
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted || separators.find(letter) == std::string::npos) {
      cells.back() += letter;
    } else {
      separators = letter;
      cells.emplace_back();
    }
  }
  for (auto& cell : cells) cell = std::string{trim(cell)};
  return cells;
}

/// Where the cells that matter stand: as in Intel's file, until a row of titles says otherwise.
struct MapfileColumns {
  std::size_t key = 0;
  std::size_t file = 2;
  std::size_t type = 3;
  std::size_t core_type = 4;
  std::size_t core_role = 6;
};

/// Nothing unless this is the row of titles.
std::optional<MapfileColumns> columns_titled(const Cells& cells) {
  const auto column = [&](std::string_view title) {
    const auto found = std::find_if(cells.begin(), cells.end(), [&](auto& cell) { return is_same_title(cell, title); });
    return found == cells.end() ? SIZE_MAX : static_cast<std::size_t>(found - cells.begin());
  };
  const MapfileColumns columns{column("Family-model"), column("Filename"), column("EventType"), column("Core Type"),
                               column("Core Role Name")};
  return std::max({columns.key, columns.file, columns.type}) != SIZE_MAX ? std::optional{columns} : std::nullopt;
}

std::string cell_at(const Cells& cells, std::size_t column) { return column < cells.size() ? cells[column] : ""; }

/// A key is VENDOR-FAMILY-MODEL, then perhaps steppings such as "-[01234]".
bool key_matches(std::string_view key, const CpuId& cpu) {
  return matches_wildcard(key, cpu.text()) ||
         matches_wildcard(key, fmt::format("{}-{}-{:X}", cpu.vendor, cpu.family, cpu.model));
}

/// "cpu" if the row names no core type.
std::string core_pmu_of(std::string_view core_type, std::string_view role) {
  if (is_same_title(role, "LowPower_Atom")) return "cpu_lowpower";
  const auto type = parse_hex(core_type);
  if (type == 0x20 || is_same_title(role, "Atom")) return "cpu_atom";
  return type == 0x40 || is_same_title(role, "Core") ? "cpu_core" : "cpu";
}

MappedFileRow read_mapfile_row(const Cells& cells, const MapfileColumns& columns, const std::string& folder) {
  auto file = cell_at(cells, columns.file);
  std::replace(file.begin(), file.end(), '\\', '/');
  MappedFileRow row{fmt::format("{}{}{}", folder, file.starts_with('/') ? "" : "/", file),
                    to_lower(cell_at(cells, columns.type)),
                    core_pmu_of(cell_at(cells, columns.core_type), cell_at(cells, columns.core_role))};
  if (file.empty() || row.type.empty()) {
    throw Error{"it has no Filename or no EventType", "", "write a row such as GenuineIntel-6-55,V1,/events.json,core"};
  }
  if (row.type == "hybridcore" && row.core_pmu == "cpu") {
    throw Error{"it is for a hybrid CPU, but names no kind of core", "",
                "give it the Core Type 0x20 (Atom) or 0x40 (Core)"};
  }
  return row;
}

}  // namespace

std::vector<MappedFileRow> parse_mapfile(std::string_view text, const std::string& folder, const CpuId& cpu) {
  const auto name = folder + "/mapfile.csv";
  const auto failure = fmt::format("cannot read '{}'", name);
  require_plain_text(text, name);
  const auto plain = with_plain_spaces(text);
  std::vector<MappedFileRow> rows;
  bool has_any_row = false;
  MapfileColumns columns;
  std::size_t line_number = 0;
  for (const auto line : split_lines(plain)) {
    ++line_number;
    const auto cells = mapfile_cells(with_plain_punctuation(line));
    if (const auto titled = columns_titled(cells)) {
      columns = *titled;
      continue;
    }
    has_any_row |= !cell_at(cells, columns.type).empty();
    if (cells.size() == 1 || !key_matches(cell_at(cells, columns.key), cpu)) continue;
    try {
      auto row = read_mapfile_row(cells, columns, folder);
      if (std::find(rows.begin(), rows.end(), row) == rows.end()) rows.push_back(std::move(row));
    } catch (const Error& error) {
      throw Error{failure, fmt::format("line {}: {}", line_number, error.what()), error.remedy()};
    }
    if (rows.size() > max_files_for_cpu) {
      throw Error{failure, fmt::format("it names more than the limit of {} files for one CPU", max_files_for_cpu)};
    }
  }
  if (!has_any_row) {
    throw Error{failure, "no line has the columns Family-model,Version,Filename,EventType",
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
    if (auto rows = parse_mapfile(read_file(path, max_mapfile_size), folder, cpu); !rows.empty()) return rows;
  }
  return {};
}

}  // namespace hodo::events
