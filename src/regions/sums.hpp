// Adding up the rows of several threads.
#pragma once

#include <vector>

#include "counting/result.hpp"

namespace hodo::regions {

/// Works a row's metrics out from its counts, after those have been added to or subtracted from.
void evaluate_again(counting::Region& row, const std::vector<counting::MetricRecipe>& recipes);

/// One row for each name, in order of first appearance, with the metrics worked out from the summed counts.
[[nodiscard]] std::vector<counting::Region> sum_over_threads(const counting::StatResult& result);

}  // namespace hodo::regions
