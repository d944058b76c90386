#include "events/perf_tables.hpp"

#include <fmt/core.h>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::events {

std::vector<std::string> json_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& name : list_folder(folder)) {
    if (name.ends_with(".json")) paths.push_back(fmt::format("{}/{}", folder, name));
  }
  return paths;
}

PerfTables::PerfTables(const MappedFileRow& row, const std::function<bool(std::string_view name)>& wanted) {
  for (const auto& path : json_files_in(row.shared_folder)) add_shared(read_file(path), path);
  for (const auto& path : json_files_in(row.path)) {
    if (wanted(base_name(path))) add(read_file(path), path);
  }
}

void PerfTables::add_shared(std::string_view json, const std::string& path) {
  for (const JsonValue& fields : roots_.emplace_back(JsonValue::parse(json, path)).items()) {
    for (const auto* title : {"EventName", "MetricName"}) {
      if (const auto& name = fields[title].text(); !name.empty()) shared_.emplace(to_lower(name), &fields);
    }
  }
}

void PerfTables::add(std::string_view json, const std::string& path) {
  const JsonValue& root = roots_.emplace_back(JsonValue::parse(json, path));
  if (!root.is_array()) return;  // The descriptions of metric groups.
  File file{path, {}};
  for (const JsonValue& fields : root.items()) {
    TableEntry& entry = file.entries.emplace_back(TableEntry{&fields});
    const auto& name = fields["ArchStdEvent"].text();
    if (name.empty()) continue;
    const auto found = shared_.find(to_lower(name));
    if (found == shared_.end()) {
      throw Error{fmt::format("cannot read the table '{}'", path),
                  fmt::format("no file beside mapfile.csv defines its ArchStdEvent '{}'", name),
                  "copy the JSON files that are beside mapfile.csv too"};
    }
    entry.shared = found->second;
  }
  files_.push_back(std::move(file));
}

}  // namespace hodo::events
