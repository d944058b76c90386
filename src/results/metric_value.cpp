#include "results/metric_value.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hodo::results {

MetricValue evaluate_metric(const metrics::Metric& metric, const std::string& group, std::span<const Count> counts,
                            std::uint64_t time_ns) {
  MetricValue result{.name = metric.name, .group = group, .unit = metric.unit};
  const Count* missing = nullptr;
  bool has_counts = false;
  const auto count_of = [&](std::string_view name) -> std::optional<double> {
    const auto count = std::find_if(counts.begin(), counts.end(),
                                    [&](const Count& one) { return one.event == name && one.group == group; });
    if (count == counts.end()) return std::nullopt;
    if (result.first_operand.empty()) result.first_operand = name;
    if (!count->has_value() && missing == nullptr) missing = &*count;
    has_counts |= count->amount.raw != 0;
    result.coverage = std::min(result.coverage, count->amount.coverage());
    return count->value();
  };
  auto outcome = metric.evaluate(count_of, static_cast<double>(time_ns) / 1e9);
  result.value = outcome.value;
  result.out_of_range = outcome.out_of_range;
  if (!outcome.value && !has_counts && !result.first_operand.empty())
    outcome.reason += ", as none of its events occurred";
  result.reason = !outcome.value && missing != nullptr
                      ? fmt::format("'{}' is {}", missing->event, status_name(missing->status))
                      : std::move(outcome.reason);
  return result;
}

}  // namespace hodo::results
