#include "events/mapfile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_table.hpp"
#include "base/text/typed_text.hpp"
#include "events/cpu_pattern.hpp"

namespace hodo::events {
namespace {

constexpr std::size_t max_mapfile_size = 1 << 20;
constexpr std::size_t max_files_for_cpu = 64;

constexpr TypedColumn mapfile_columns[] = {{"Family-model"},
                                           {.title = "Version", .is_optional = true},
                                           {"Filename"},
                                           {"EventType"},
                                           {.title = "Core Type", .is_optional = true},
                                           {.title = "Native Model ID", .is_optional = true},
                                           {.title = "Core Role Name", .is_optional = true}};
struct MapfileColumn {
  enum : std::uint8_t { key, version, file, type, core_type, native_model, core_role };
};

/// "cpu" if the row names no core type.
std::string core_pmu_of(std::string_view core_type, std::string_view role) {
  if (is_same_title(role, "LowPower_Atom")) return "cpu_lowpower";
  const auto type = parse_hex(core_type);
  if (type == 0x20 || is_same_title(role, "Atom")) return "cpu_atom";
  return type == 0x40 || is_same_title(role, "Core") ? "cpu_core" : "cpu";
}

MappedFileRow read_mapfile_row(const TypedRow& cells, const std::string& folder) {
  auto file = cells.plain(MapfileColumn::file);
  std::replace(file.begin(), file.end(), '\\', '/');
  MappedFileRow row{fmt::format("{}{}{}", folder, file.starts_with('/') ? "" : "/", file),
                    to_lower(cells.plain(MapfileColumn::type)),
                    core_pmu_of(cells.plain(MapfileColumn::core_type), cells.plain(MapfileColumn::core_role))};
  if (file.empty() || row.type.empty()) {
    throw Error{"it has no Filename or no EventType", "", "write a row such as GenuineIntel-6-55,V1,/events.json,core"};
  }
  if (row.type == "hybridcore" && row.core_pmu == "cpu") {
    throw Error{"it is for a hybrid CPU, but names no kind of core", "",
                "give it the Core Type 0x20 (Atom) or 0x40 (Core)"};
  }
  return row;
}

/// perf's tables are in a folder for each architecture, and people name any folder above that.
std::string folder_with_mapfile(const std::string& given, const CpuId& cpu) {
  if (is_readable(given + "/mapfile.csv")) return given;
  for (const std::string_view between : {"", "/arch", "/pmu-events/arch", "/tools/perf/pmu-events/arch"}) {
    auto folder = fmt::format("{}{}/{}", given, between, cpu.is_arm() ? "arm64" : "x86");
    if (is_readable(folder + "/mapfile.csv")) return folder;
  }
  throw Error{fmt::format("cannot use the event path '{}'", given), "it has no readable mapfile.csv",
              "name a copy of https://github.com/intel/perfmon, or of tools/perf/pmu-events in Linux's source"};
}

}  // namespace

bool is_known_event_type(std::string_view type) {
  return type == "core" || type == "hybridcore" || type.starts_with("uncore") || type == "metrics" ||
         type == "offcore" || type == "fp_arith_inst" || type == "retire latency";
}

std::vector<MappedFileRow> parse_mapfile(std::string_view text, const std::string& folder, const CpuId& cpu) {
  const auto name = folder + "/mapfile.csv";
  std::vector<MappedFileRow> rows;
  bool has_any_row = false;
  read_typed_table(text, name, {mapfile_columns}, [&](const TypedRow& cells) {
    has_any_row |= !cells.plain(MapfileColumn::type).empty();
    if (!matches_cpu(cells.plain(MapfileColumn::key), cpu)) return;
    auto row = read_mapfile_row(cells, folder);
    if (std::find(rows.begin(), rows.end(), row) != rows.end()) return;
    if (rows.size() == max_files_for_cpu) {
      throw Error{fmt::format("it names more than the limit of {} files for one CPU", max_files_for_cpu), "",
                  "remove the rows that are not needed"};
    }
    rows.push_back(std::move(row));
  });
  if (!has_any_row) {
    throw typed_file_error(name, 0, "no line has the columns Family-model,Version,Filename,EventType",
                           "take the file from https://github.com/intel/perfmon");
  }
  return rows;
}

std::vector<MappedFileRow> find_mapped_files(std::string_view event_path, const CpuId& cpu) {
  for (const auto piece : split(event_path, ":")) {
    const auto folder = folder_with_mapfile(std::string{piece}, cpu);
    auto rows = parse_mapfile(read_file(folder + "/mapfile.csv", max_mapfile_size), folder, cpu);
    if (rows.empty()) continue;
    if (!rows.front().has_core_events() || !is_folder(rows.front().path)) return rows;
    // perf's later rows are catch-alls for the CPUs that the earlier ones miss.
    return {{rows.front().path, std::string{MappedFileRow::perf_type}, "cpu", folder}};
  }
  return {};
}

}  // namespace hodo::events
