#include "results/sums.hpp"

#include <map>

#include "results/distribution.hpp"
#include "results/metric_value.hpp"

namespace hodo::results {
namespace {

void add_counts(std::vector<Count>& sums, const std::vector<Count>& more) {
  for (std::size_t index = 0; index < more.size(); ++index) {
    if (index < sums.size()) {
      sums[index].add(more[index]);
    } else {
      sums.push_back(more[index]);
    }
  }
}

Region sum_rows(const std::vector<const Region*>& rows, const std::vector<MetricRecipe>& recipes) {
  if (rows.size() == 1) return *rows.front();
  Region sum{.name = rows.front()->name};
  std::map<std::pair<std::string, std::string>, DistributionSum> distributions;
  for (const Region* row : rows) {
    sum.calls += row->calls;
    sum.items += row->items;
    sum.time_ns += row->time_ns;
    sum.exclusive_time_ns += row->exclusive_time_ns;
    sum.idle_calls += row->idle_calls;
    sum.idle_time_ns += row->idle_time_ns;
    add_counts(sum.values.counts, row->values.counts);
    add_counts(sum.exclusive_counts, row->exclusive_counts);
    add_counts(sum.idle_counts, row->idle_counts);
    for (const auto& distribution : row->distributions)
      distributions[{distribution.event, distribution.unit}].add(distribution);
  }
  for (const auto& [label, gathered] : distributions) {
    if (auto distribution = gathered.finish(label.first, label.second))
      sum.distributions.push_back(std::move(*distribution));
  }
  sum.values.metrics = rows.front()->values.metrics;
  evaluate_again(sum, recipes);
  return sum;
}

}  // namespace

void evaluate_again(Region& row, const std::vector<MetricRecipe>& recipes) {
  for (std::size_t index = 0; index < recipes.size() && index < row.values.metrics.size(); ++index) {
    const auto& recipe = recipes[index];
    auto& value = row.values.metrics[index];
    const metrics::Metric metric{recipe.name, value.unit, "", metrics::Formula::parse(recipe.formula), recipe.is_share};
    value = evaluate_metric(metric, recipe.group, row.values.counts, row.time_ns);
  }
}

std::vector<Region> sum_over_threads(const StatResult& result) {
  std::vector<Region> sums;
  if (!result.regions) return sums;
  std::map<std::string_view, std::size_t> index_of_name;
  std::vector<std::vector<const Region*>> rows_by_name;
  for (const Region& row : *result.regions) {
    const auto [entry, is_new] = index_of_name.try_emplace(row.name, rows_by_name.size());
    if (is_new) rows_by_name.emplace_back();
    rows_by_name[entry->second].push_back(&row);
  }
  sums.reserve(rows_by_name.size());
  for (const auto& rows : rows_by_name) sums.push_back(sum_rows(rows, result.recipes));
  return sums;
}

}  // namespace hodo::results
