#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/cpu_id.hpp"

namespace hodo::events {

/// A file that Intel's mapfile.csv names for a CPU, or the folder that perf's does.
struct MappedFileRow {
  static constexpr std::string_view perf_type = "pmu-events";

  std::string path;
  std::string type;             ///< "core", "hybridcore", "uncore", "uncore experimental", "metrics", ...
  std::string core_pmu;         ///< "cpu", or the PMU of one core type.
  std::string shared_folder{};  ///< For perf's: where the entries that many CPUs share are.

  [[nodiscard]] bool is_perfs() const { return type == perf_type; }
  [[nodiscard]] bool has_core_events() const { return type == "core" || type == "hybridcore" || is_perfs(); }
  [[nodiscard]] bool has_uncore_events() const { return type.starts_with("uncore") || is_perfs(); }
  [[nodiscard]] bool has_metrics() const { return type == "metrics" || is_perfs(); }
  bool operator==(const MappedFileRow&) const = default;
};

/// Whether Intel uses this EventType, if only for files that we do not need.
[[nodiscard]] bool is_known_event_type(std::string_view type);

/// The rows of `text` whose key matches `cpu`. `folder` holds the mapfile, and goes before each path.
[[nodiscard]] std::vector<MappedFileRow> parse_mapfile(std::string_view text, const std::string& folder,
                                                       const CpuId& cpu);

/// The rows for `cpu` in the first folder of `event_path` (separated by colons) that has any.
/// Throws if a folder has no mapfile.csv.
[[nodiscard]] std::vector<MappedFileRow> find_mapped_files(std::string_view event_path, const CpuId& cpu);

}  // namespace hodo::events
