#pragma once

#include <string>
#include <vector>

#include "metrics/intel_metrics.hpp"

// Where groups are found by name.

namespace hodo::metrics {

/// A group file that holds for this machine.
struct GroupSource {
  std::string name;
  std::string path;       ///< Or the file's name, for a built-in group.
  std::string_view text;  ///< Empty unless it is built in.

  std::string_view core_pmu{};  ///< On a hybrid CPU, the core type that it was chosen for.

  [[nodiscard]] bool is_built_in() const { return !text.empty(); }
  [[nodiscard]] GroupDefinition read() const;
};

/// In the order in which names are looked up: $HODO_GROUP_PATH, ~/.likwid/groups, our own, then
/// those of an installed LIKWID. On a hybrid CPU the files of one name for each core type follow each other.
[[nodiscard]] std::vector<GroupSource> group_sources(const events::Resolver& resolver);

/// The group of `source`, which is the first of its name in `sources`.
[[nodiscard]] Group resolve_source(const GroupSource& source, const std::vector<GroupSource>& sources,
                                   const events::Resolver& resolver);

/// The metric files that mapfile.csv names for this CPU.
[[nodiscard]] std::vector<IntelMetrics> intel_metric_files(const events::Resolver& resolver);

}  // namespace hodo::metrics
