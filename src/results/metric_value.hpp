#pragma once

#include <span>

#include "metrics/group.hpp"
#include "results/result.hpp"

namespace hodo::results {

/// A metric from those of `counts` that are in `group`. It is as trustworthy as the least covered of its operands,
/// and has no value, with the reason, if one of them has none. One with no group may also use any group's counts.
/// `region` gives `calls` and `items`.
[[nodiscard]] MetricValue evaluate_metric(const metrics::Metric& metric, const std::string& group,
                                          std::span<const Count> counts, std::uint64_t time_ns,
                                          const Region* region = nullptr);

}  // namespace hodo::results
