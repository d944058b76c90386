// The layout of tools/perf/pmu-events: a folder of JSON lists for each CPU, with events and metrics mixed.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "events/intel_json.hpp"
#include "events/mapfile.hpp"

namespace hodo::events {

/// The paths of the JSON files in a folder.
[[nodiscard]] std::vector<std::string> json_files_in(const std::string& folder);

class PerfTables {
 public:
  struct File {
    std::string path;
    std::vector<TableEntry> entries;
  };

  PerfTables() = default;
  /// Reads the files of a CPU's folder whose names are `wanted`. Throws an Error that names a file at fault.
  PerfTables(const MappedFileRow& row, const std::function<bool(std::string_view name)>& wanted);
  PerfTables(const PerfTables&) = delete;
  PerfTables& operator=(const PerfTables&) = delete;

  /// Shared entries must be added before those that refer to them by ArchStdEvent.
  void add_shared(std::string_view json, const std::string& path);
  void add(std::string_view json, const std::string& path);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }

 private:
  std::deque<JsonValue> roots_;
  std::map<std::string, const JsonValue*> shared_;  ///< By name, in small letters.
  std::vector<File> files_;
};

}  // namespace hodo::events
