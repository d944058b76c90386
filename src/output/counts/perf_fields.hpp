// What perf's text, its CSV and its lines of JSON share.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "results/count.hpp"

namespace hodo::output {

/// perf gives its two clocks in milliseconds.
[[nodiscard]] inline bool in_milliseconds(const results::Count& count) {
  return count.unit == "ns" && !count.event.ends_with("_time");
}
[[nodiscard]] inline std::string perfs_unit(const results::Count& count) {
  return in_milliseconds(count) ? "msec" : count.unit;
}
[[nodiscard]] inline std::string perfs_unit(const results::MetricValue& metric) {
  return metric.unit.empty() ? metric.name : metric.unit + ' ' + metric.name;
}
[[nodiscard]] inline std::string perfs_name(const results::Count& count) {
  return count.user_only ? count.event + ":u" : count.event;
}
[[nodiscard]] inline std::string absent_count_text(const results::Count& count) {
  return count.status == results::Status::unsupported ? "<not supported>" : "<not counted>";
}

[[nodiscard]] inline std::string perfs_value(const results::Count& count) {
  if (!count.has_value()) return absent_count_text(count);
  if (in_milliseconds(count)) return fmt::format("{:.2f}", *count.value() / 1e6);
  return count.scale == 1 ? std::to_string(count.amount.estimate) : fmt::format("{:.2f}", *count.value());
}

/// Rounded down, so that an estimate never shows 100.00.
[[nodiscard]] inline double running_percent(const results::Count& count) {
  return std::floor(10'000 * count.amount.coverage()) / 100;
}

/// The standard error of the mean, as a share of it.
[[nodiscard]] inline double noise_percent(const results::Count& count) {
  const auto* runs = find_spread(count.spreads, results::Over::runs);
  if (runs == nullptr || runs->mean() == 0) return 0;
  return 100 * runs->standard_deviation().value_or(0) / std::sqrt(static_cast<double>(runs->count)) / runs->mean();
}

/// Calls `visit(count, metric)`, of which one may be null. A metric goes beside its first operand if that field is
/// free, and otherwise on a line of its own.
template <class Visit>
void for_each_perf_line(const results::Values& values, Visit visit) {
  std::vector<const results::MetricValue*> waiting;
  waiting.reserve(values.metrics.size());
  for (const auto& metric : values.metrics) waiting.push_back(&metric);
  for (const auto& count : values.counts) {
    const auto beside = std::ranges::find_if(waiting, [&](const auto* metric) {
      return metric->first_operand == count.event && metric->group == count.group;
    });
    visit(&count, beside == waiting.end() ? nullptr : *beside);
    if (beside != waiting.end()) waiting.erase(beside);
  }
  for (const auto* metric : waiting) visit(nullptr, metric);
}

}  // namespace hodo::output
