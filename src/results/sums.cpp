#include "results/sums.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/core/arithmetic.hpp"
#include "results/distribution.hpp"
#include "results/formulas.hpp"
#include "results/pairing.hpp"

namespace hodo::results {
namespace {

/// What a region has besides its lists of counts, metrics and distributions.
constexpr std::array region_figures{
    &Region::calls,      &Region::items,        &Region::time_ns,      &Region::exclusive_time_ns,
    &Region::idle_calls, &Region::idle_time_ns, &Region::untimed_calls};

bool is_same_entry(const Count& left, const Count& right) {
  return left.event == right.event && left.group == right.group && left.scale == right.scale;
}
bool is_same_entry(const MetricValue& left, const MetricValue& right) { return names_same_metric(left, right); }
bool is_same_entry(const Distribution& left, const Distribution& right) { return left.event == right.event; }

Count blank_like(const Count& count) {
  return {.event = count.event,
          .group = count.group,
          .unit = count.unit,
          .scale = count.scale,
          .socket_wide = count.socket_wide};
}
MetricValue blank_like(const MetricValue& metric) {
  return {.name = metric.name, .group = metric.group, .unit = metric.unit};
}
Distribution blank_like(const Distribution& other) { return {.event = other.event, .unit = other.unit}; }

/// Calls `join(index in sum, entry of part)` for each of `part`, adding what `sum` lacks.
template <class Entry, class Join>
void pair_up(std::vector<Entry>& sum, const std::vector<Entry>& part, Join join) {
  const auto indices =
      pair_entries(sum, part, [](const Entry& left, const Entry& right) { return is_same_entry(left, right); });
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (indices[i] == sum.size()) sum.push_back(blank_like(part[i]));
    join(indices[i], part[i]);
  }
}

void add_counts(std::vector<Count>& sum, const std::vector<Count>& part, std::optional<std::uint64_t> rank) {
  pair_up(sum, part, [&](std::size_t at, const Count& count) {
    sum[at].add(count);
    if (rank) add_to_spread(sum[at].spreads, Over::ranks, count.value(), *rank);
  });
}

void add_values(Values& sum, const Values& part, std::optional<std::uint64_t> rank) {
  add_counts(sum.counts, part.counts, rank);
  pair_up(sum.metrics, part.metrics, [&](std::size_t at, const MetricValue& metric) {
    if (rank) add_to_spread(sum.metrics[at].spreads, Over::ranks, metric.value, *rank);
  });
}

/// Takes many parts at once, since working out the percentiles costs more than adding a part's calls.
void add_distributions(std::vector<Distribution>& sum, std::span<const Region* const> parts) {
  std::vector<DistributionSum> calls(sum.size());
  for (const Region* part : parts) {
    pair_up(sum, part->distributions, [&](std::size_t at, const Distribution& distribution) {
      calls.resize(sum.size());
      calls[at].add(distribution);
    });
  }
  for (std::size_t at = 0; at < sum.size(); ++at) {
    calls[at].add(sum[at]);
    if (auto all = calls[at].finish(sum[at].event, sum[at].unit)) sum[at] = std::move(*all);
  }
}

/// The rows in which no call was timed are taken to be like the others.
void scale_up(Region& sum, std::uint64_t calls_in_timed_rows) {
  if (calls_in_timed_rows == sum.calls) return;
  const auto scale = [&](std::uint64_t& value) { value = Amount::of(value, sum.calls, calls_in_timed_rows).estimate; };
  scale(sum.time_ns);
  scale(sum.exclusive_time_ns);
  for (auto* counts : {&sum.values.counts, &sum.exclusive_counts}) {
    for (Count& count : *counts) {
      scale(count.amount.estimate);
      scale(count.amount.time_enabled_ns);
    }
  }
}

void add_regions(Region& sum, std::span<const Region* const> parts, std::optional<std::uint64_t> rank) {
  sum.name = parts.front()->name;
  std::uint64_t calls_in_timed_rows = sum.has_time() ? sum.calls : 0;
  for (const Region* part : parts) {
    calls_in_timed_rows += part->has_time() ? part->calls : 0;
    for (const auto figure : region_figures) sum.*figure += part->*figure;
    if (rank && part->has_time())
      add_to_spread(sum.time_spreads, Over::ranks, static_cast<double>(part->time_ns), *rank);
    add_values(sum.values, part->values, rank);
    add_counts(sum.exclusive_counts, part->exclusive_counts, rank);
    add_counts(sum.idle_counts, part->idle_counts, std::nullopt);
  }
  scale_up(sum, calls_in_timed_rows);
  add_distributions(sum.distributions, parts);
}

/// Each thread is taken to have spent its time in one stretch from its first call. So threads that run side by side
/// count once, and those that follow each other add up.
std::uint64_t wall_time_of(std::span<const Region* const> rows) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> stretches;
  stretches.reserve(rows.size());
  for (const Region* row : rows) stretches.emplace_back(row->first_ns.value_or(0), row->time_ns);
  std::ranges::sort(stretches);
  std::uint64_t covered = 0;
  std::uint64_t reached = 0;
  for (const auto& [first, length] : stretches) {
    covered += less_by(first + length, std::max(first, reached));
    reached = std::max(reached, first + length);
  }
  return covered;
}

/// Percentiles stay those of all the runs' calls.
void divide_into_mean(Region& sum, std::uint64_t runs) {
  const auto mean = [runs](std::uint64_t total) { return total / runs + (total % runs > (runs - 1) / 2 ? 1 : 0); };
  const auto exact_mean = [runs](std::uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(runs);
  };
  sum.mean_work = {exact_mean(sum.calls), exact_mean(sum.items)};
  for (const auto figure : region_figures) sum.*figure = mean(sum.*figure);
  for (auto* counts : {&sum.values.counts, &sum.exclusive_counts, &sum.idle_counts}) {
    for (Count& count : *counts) {
      Amount& amount = count.amount;
      amount = {mean(amount.raw), mean(amount.estimate), mean(amount.time_enabled_ns), mean(amount.time_running_ns)};
    }
  }
}

std::vector<Region> sum_by_name(std::span<const Region* const> all_rows, const StatResult& result, std::uint64_t runs) {
  std::map<std::string_view, std::size_t> index_of_name;
  std::vector<std::vector<const Region*>> rows_by_name;
  for (const Region* row : all_rows) {
    const auto [entry, is_new] = index_of_name.try_emplace(row->name, rows_by_name.size());
    if (is_new) rows_by_name.emplace_back();
    rows_by_name[entry->second].push_back(row);
  }
  Formulas formulas;
  if (rows_by_name.size() < all_rows.size() || runs > 1) formulas.learn(result.recipes);
  std::vector<Region> sums;
  sums.reserve(rows_by_name.size());
  for (const auto& rows : rows_by_name) {
    if (rows.size() == 1 && runs == 1) {
      sums.push_back(*rows.front());
      continue;
    }
    Region& sum = sums.emplace_back();
    add_regions(sum, rows, std::nullopt);
    if (runs > 1) divide_into_mean(sum, runs);
    // Without their starts, the runs lie on top of each other already.
    sum.wall_ns = wall_time_of(rows) / (rows.front()->first_ns ? runs : 1);
    formulas.evaluate(sum);
  }
  return sums;
}

void take_away(std::vector<Count>& counts, const std::vector<Count>& earlier) {
  pair_up(counts, earlier, [&](std::size_t at, const Count& old) {
    if (!counts[at].has_value()) return;
    const Amount& now = counts[at].amount;
    counts[at].set(Amount::of(less_by(now.raw, old.amount.raw),
                              less_by(now.time_enabled_ns, old.amount.time_enabled_ns),
                              less_by(now.time_running_ns, old.amount.time_running_ns)));
  });
}

void take_away(Region& row, const Region& earlier) {
  for (const auto figure : region_figures) row.*figure = less_by(row.*figure, earlier.*figure);
  take_away(row.values.counts, earlier.values.counts);
  take_away(row.exclusive_counts, earlier.exclusive_counts);
  take_away(row.idle_counts, earlier.idle_counts);
  for (const auto& whole : std::exchange(row.distributions, {})) {
    DistributionSum recent;
    recent.add(whole);
    if (const auto* old = find_distribution(earlier, whole.event)) recent.subtract(*old);
    if (auto distribution = recent.finish(whole.event, whole.unit))
      row.distributions.push_back(std::move(*distribution));
  }
}

template <class Entry>
std::vector<Entry> aligned_entries(const std::vector<Entry>& whole, const std::vector<Entry>& part) {
  std::vector<Entry> aligned;
  aligned.reserve(whole.size());
  for (const Entry& entry : whole) {
    aligned.push_back(blank_like(entry));
    aligned.back().reason = "this rank did not measure it";
  }
  pair_up(aligned, part, [&](std::size_t at, const Entry& entry) { aligned[at] = entry; });
  return aligned;
}

}  // namespace

void add_rank(Values& sum, const Values& part, std::uint64_t rank) { add_values(sum, part, rank); }

void add_rank(Region& sum, const Region& part, std::uint64_t rank) {
  add_regions(sum, std::array{&part}, rank);
  sum.wall_ns = std::max(sum.wall_ns.value_or(0), part.rate_time_ns());
}

std::vector<Region> sum_over_threads(const StatResult& result) {
  if (!result.regions) return {};
  std::vector<const Region*> rows;
  rows.reserve(result.regions->size());
  for (const Region& row : *result.regions) rows.push_back(&row);
  return sum_by_name(rows, result, std::max<std::size_t>(result.runs.size(), 1));
}

std::vector<std::vector<Region>> sums_of_each_run(const StatResult& result) {
  const auto is_in_run = [&](const Region& row) { return row.run && *row.run < result.runs.size(); };
  if (!result.regions || !std::ranges::all_of(*result.regions, is_in_run)) return {sum_over_threads(result)};
  std::vector<std::vector<const Region*>> rows_by_run(result.runs.size());
  for (const Region& row : *result.regions) rows_by_run[*row.run].push_back(&row);
  std::vector<std::vector<Region>> sums;
  sums.reserve(rows_by_run.size());
  for (const auto& rows : rows_by_run) sums.push_back(sum_by_name(rows, result, 1));
  return sums;
}

StatResult change_since(const StatResult& earlier, StatResult later) {
  // Time runs back only if the results were cleared in between.
  if (!earlier.regions || !later.regions || later.elapsed_ns < earlier.elapsed_ns) return later;
  std::map<std::pair<std::optional<int>, std::string_view>, const Region*> old_rows;
  for (const Region& row : *earlier.regions) old_rows[{row.thread, row.name}] = &row;
  Formulas formulas;
  formulas.learn(later.recipes);
  for (Region& row : *later.regions) {
    const auto old = old_rows.find({row.thread, row.name});
    if (old == old_rows.end()) continue;
    take_away(row, *old->second);
    row.first_ns = earlier.elapsed_ns;
    formulas.evaluate(row);
  }
  std::erase_if(*later.regions, [](const Region& row) { return row.calls == 0 && row.idle_calls == 0; });
  later.elapsed_ns -= earlier.elapsed_ns;
  return later;
}

Values aligned_to(const Values& whole, const Values& part) {
  return {aligned_entries(whole.counts, part.counts), aligned_entries(whole.metrics, part.metrics)};
}

}  // namespace hodo::results
