#include "events/installation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/io/output.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "events/perf_tables.hpp"
#include "events/tables.hpp"

namespace hodo::events {
namespace {

namespace fs = std::filesystem;

void write_table_file(const std::string& path, std::string_view text) {
  auto out = Output::open(path);
  out.write(text);
  out.commit();
}

std::string_view role_of(std::string_view core_pmu) {
  if (core_pmu == "cpu_lowpower") return "LowPower_Atom";
  return core_pmu == "cpu_atom" ? "Atom" : core_pmu == "cpu_core" ? "Core" : "";
}

/// Returns the number of files.
std::size_t copy_tables(const std::vector<MappedFileRow>& rows, const CpuId& cpu, const std::string& folder) {
  std::size_t files = 0;
  const auto copy = [&](const std::string& path, std::string_view prefix) {
    auto name = fmt::format("{}{}", prefix, base_name(path));
    write_table_file(fmt::format("{}/{}", folder, name), read_file(path));
    ++files;
    return name;
  };
  std::string mapfile = "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n";
  for (const MappedFileRow& row : rows) {
    if (row.is_perfs()) {
      fs::create_directory(folder + "/cpu");
      for (const auto& path : json_files_in(row.shared_folder)) copy(path, "");
      for (const auto& path : json_files_in(row.path)) copy(path, "cpu/");
      mapfile += fmt::format("{},,cpu,core,,,\n", cpu.text());
    } else if (row.has_core_events() || ((row.has_uncore_events() || row.has_metrics()) && is_readable(row.path))) {
      const auto name = copy(row.path, fmt::format("{}-", files));
      mapfile += fmt::format("{},,\"{}\",\"{}\",,,{}\n", cpu.text(), name, row.type, role_of(row.core_pmu));
    }
  }
  write_table_file(folder + "/mapfile.csv", mapfile);
  return files;
}

std::size_t count_table_events(const CpuId& cpu, const std::string& folder) {
  const Machine machine{{.sysfs_root = "", .cpu = cpu, .event_path = folder}};
  const auto events = Tables{machine}.all([](const std::string&, const std::string&) { return true; });
  return static_cast<std::size_t>(std::ranges::count_if(
      events, [](const TableEvent& event) { return event.source == "intel-json" || event.source == "pmu-events"; }));
}

}  // namespace

Installation install_tables(const Machine& machine, const std::string& source) {
  const CpuId& cpu = machine.cpu_id();
  const auto failure = fmt::format("cannot install the tables for the CPU {}", cpu.text());
  Installation done{machine.installed_tables()};
  if (done.folder.empty()) throw Error{failure, "there is no data folder", "set HOME or XDG_DATA_HOME"};
  const auto rows = find_mapped_files(source, cpu);
  if (std::ranges::none_of(rows, &MappedFileRow::has_core_events) ||
      (done.events = count_table_events(cpu, source)) == 0) {
    throw Error{failure, "the source has no events for it",
                "take a newer copy; AMD's and Arm's tables are in tools/perf/pmu-events of Linux's source"};
  }
  const auto draft = fmt::format("{}.{}", done.folder, ::getpid());
  std::error_code ignored;
  try {
    fs::create_directories(draft);
    done.files = copy_tables(rows, cpu, draft);
    fs::remove_all(done.folder);
    fs::rename(draft, done.folder);
  } catch (const fs::filesystem_error& error) {
    fs::remove_all(draft, ignored);
    throw system_error(fmt::format("cannot write '{}'", error.path1().string()), error.code().value());
  } catch (const Error&) {
    fs::remove_all(draft, ignored);
    throw;
  }
  return done;
}

}  // namespace hodo::events
