#include "results/formulas.hpp"

#include <utility>

#include "results/metric_value.hpp"
#include "results/pairing.hpp"

namespace hodo::results {

void Formulas::learn(const std::vector<MetricRecipe>& recipes) {
  const auto indices = pair_entries(recipes_, recipes, names_same_metric);
  for (std::size_t i = 0; i < recipes.size(); ++i) {
    if (indices[i] < recipes_.size()) continue;
    const MetricRecipe& recipe = recipes[i];
    parsed_.push_back(
        {.name = recipe.name, .formula = metrics::Formula::parse(recipe.formula), .is_share = recipe.is_share});
    recipes_.push_back(recipe);
  }
}

void Formulas::evaluate(Values& values, std::uint64_t time_ns, const Region* region) const {
  const auto indices = pair_entries(recipes_, values.metrics, names_same_metric);
  for (std::size_t i = 0; i < values.metrics.size(); ++i) {
    MetricValue& metric = values.metrics[i];
    MetricValue fresh =
        indices[i] < parsed_.size()
            ? evaluate_metric(parsed_[indices[i]], metric.group, values.counts, time_ns, region)
            : MetricValue{.name = metric.name, .group = metric.group, .reason = "its formula was not saved"};
    fresh.unit = std::move(metric.unit);
    fresh.spreads = std::move(metric.spreads);
    metric = std::move(fresh);
  }
}

}  // namespace hodo::results
