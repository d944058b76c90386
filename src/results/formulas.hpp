#pragma once

#include <cstdint>
#include <vector>

#include "metrics/group.hpp"
#include "results/result.hpp"

namespace hodo::results {

/// Saved recipes, parsed. A metric of summed counts is its formula on the sums, never a sum of metrics.
class Formulas {
 public:
  /// Adds the recipes of metrics that it does not know yet. Throws an Error for a faulty formula.
  void learn(const std::vector<MetricRecipe>& recipes);
  [[nodiscard]] const std::vector<MetricRecipe>& recipes() const { return recipes_; }

  /// Replaces the metrics' values by those of their formulas on the counts beside them. Their spreads stay.
  void evaluate(Values& values, std::uint64_t time_ns, const Region* region = nullptr) const;
  void evaluate(Region& region) const { evaluate(region.values, region.rate_time_ns(), &region); }

 private:
  std::vector<MetricRecipe> recipes_;
  std::vector<metrics::Metric> parsed_;  ///< One for each recipe.
};

}  // namespace hodo::results
