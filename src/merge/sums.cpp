#include "merge/sums.hpp"

#include "results/distribution.hpp"

namespace hodo::merge {
namespace {

using results::Count;
using results::Distribution;
using results::MetricValue;

bool is_same_entry(const Count& left, const Count& right) {
  return left.event == right.event && left.group == right.group && left.scale == right.scale;
}
bool is_same_entry(const MetricValue& left, const MetricValue& right) {
  return left.name == right.name && left.group == right.group;
}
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

/// Calls `join(entry of sum, entry of part)` for each of `part`, adding what `sum` lacks. An event that is listed twice
/// has two entries. Lists in the same order, which is usual, need no searching.
template <class Entry, class Join>
void pair_up(std::vector<Entry>& sum, const std::vector<Entry>& part, Join join) {
  std::vector<bool> taken(sum.size() + part.size());
  std::size_t first_free = 0;
  for (const Entry& entry : part) {
    while (taken[first_free]) ++first_free;
    std::size_t at = first_free;
    while (at < sum.size() && (taken[at] || !is_same_entry(sum[at], entry))) ++at;
    if (at == sum.size()) sum.push_back(blank_like(entry));
    taken[at] = true;
    join(sum[at], entry);
  }
}

void add_counts(std::vector<Count>& sum, const std::vector<Count>& part, std::optional<std::uint64_t> rank) {
  pair_up(sum, part, [&](Count& total, const Count& count) {
    total.add(count);
    if (rank) add_to_spread(total.spreads, results::Over::ranks, count.value(), *rank);
  });
}

void add_distribution(Distribution& sum, const Distribution& part) {
  results::DistributionSum both;
  both.add(sum);
  both.add(part);
  if (auto joined = both.finish(sum.event, sum.unit)) sum = std::move(*joined);
}

template <class Entry>
std::vector<Entry> aligned_entries(const std::vector<Entry>& whole, const std::vector<Entry>& part) {
  std::vector<Entry> aligned;
  aligned.reserve(whole.size());
  for (const Entry& entry : whole) {
    aligned.push_back(blank_like(entry));
    aligned.back().reason = "this rank did not measure it";
  }
  pair_up(aligned, part, [](Entry& place, const Entry& entry) { place = entry; });
  return aligned;
}

}  // namespace

void add_values(results::Values& sum, const results::Values& part, std::optional<std::uint64_t> rank) {
  add_counts(sum.counts, part.counts, rank);
  pair_up(sum.metrics, part.metrics, [&](MetricValue& total, const MetricValue& metric) {
    if (rank) add_to_spread(total.spreads, results::Over::ranks, metric.value, *rank);
  });
}

void add_region(results::Region& sum, const results::Region& part, std::optional<std::uint64_t> rank) {
  sum.name = part.name;
  sum.calls += part.calls;
  sum.items += part.items;
  sum.time_ns += part.time_ns;
  sum.exclusive_time_ns += part.exclusive_time_ns;
  if (rank) add_to_spread(sum.time_spreads, results::Over::ranks, static_cast<double>(part.time_ns), *rank);
  add_values(sum.values, part.values, rank);
  add_counts(sum.exclusive_counts, part.exclusive_counts, rank);
  sum.idle_calls += part.idle_calls;
  sum.idle_time_ns += part.idle_time_ns;
  add_counts(sum.idle_counts, part.idle_counts, std::nullopt);
  pair_up(sum.distributions, part.distributions, add_distribution);
}

results::Values aligned_to(const results::Values& whole, const results::Values& part) {
  return {aligned_entries(whole.counts, part.counts), aligned_entries(whole.metrics, part.metrics)};
}

}  // namespace hodo::merge
