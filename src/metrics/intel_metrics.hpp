#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/perf_tables.hpp"
#include "metrics/definition.hpp"

namespace hodo::metrics {

/// One of Intel's metric files, or the metrics of perf's tables for one kind of core.
struct IntelMetrics {
  GroupDefinition all;
  /// For each of `all.metrics`, the metric groups that it belongs to.
  std::vector<std::vector<std::string>> groups_of;

  /// The metric, or the metrics of the group, with this name in any letter case. perf's "tma_" may
  /// stand before it. The result still declares every event of the file.
  [[nodiscard]] GroupDefinition select(std::string_view name) const;
};

/// Reads either of the forms that Intel publishes: its own, with Formula and aliases, and perf's,
/// with MetricExpr. Throws an Error that names the file and the metric at fault.
[[nodiscard]] IntelMetrics parse_intel_metrics(std::string_view json, const std::string& file_name);

/// One result for each kind of core that has metrics.
[[nodiscard]] std::vector<IntelMetrics> read_perf_metrics(const events::PerfTables& tables);

}  // namespace hodo::metrics
