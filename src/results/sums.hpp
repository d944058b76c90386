// Adding up the rows of several threads.
#pragma once

#include <vector>

#include "results/result.hpp"

namespace hodo::results {

/// Works a row's metrics out from its counts, after those have been added to or subtracted from.
void evaluate_again(Region& row, const std::vector<MetricRecipe>& recipes);

/// One row for each name, in order of first appearance, with the metrics worked out from the summed counts.
[[nodiscard]] std::vector<Region> sum_over_threads(const StatResult& result);

}  // namespace hodo::results
