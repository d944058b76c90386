#include "results/metric_value.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hodo::results {

MetricValue evaluate_metric(const metrics::Metric& metric, const std::string& group, std::span<const Count> counts,
                            std::uint64_t time_ns, const Region* region) {
  MetricValue result{.name = metric.name, .group = group, .unit = metric.unit};
  const Count* missing = nullptr;
  bool has_counts = false;
  bool lacks_region = false;
  const auto count_of = [&](std::string_view name) -> std::optional<double> {
    if (name == metrics::calls_variable || name == metrics::items_variable) {
      lacks_region = region == nullptr;
      if (lacks_region) return std::nullopt;
      const MeanWork work =
          region->mean_work.value_or(MeanWork{static_cast<double>(region->calls), static_cast<double>(region->items)});
      return name == metrics::calls_variable ? work.calls : work.items;
    }
    auto count =
        std::ranges::find_if(counts, [&](const Count& one) { return one.event == name && one.group == group; });
    if (count == counts.end() && group.empty()) count = std::ranges::find(counts, name, &Count::event);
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
  if (!outcome.value && lacks_region) outcome.reason = "only regions have calls and items";
  result.reason = !outcome.value && missing != nullptr
                      ? fmt::format("'{}' is {}", missing->event, status_name(missing->status))
                      : std::move(outcome.reason);
  return result;
}

}  // namespace hodo::results
