#include "results/distribution.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"

namespace hodo::results {

void DistributionSum::add(const Buckets& buckets, std::uint64_t max) {
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) buckets_[bucket] += buckets[bucket];
  max_ = std::max(max_, max);
}

void DistributionSum::add(const Distribution& distribution) {
  for (const auto& bucket : distribution.buckets) buckets_[bucket_of(bucket.low)] += bucket.calls;
  max_ = std::max(max_, distribution.max);
}

void DistributionSum::subtract(const Distribution& distribution) {
  for (const auto& bucket : distribution.buckets) {
    std::uint64_t& calls = buckets_[bucket_of(bucket.low)];
    calls = less_by(calls, bucket.calls);
  }
  std::size_t end = bucket_count;
  while (end > 1 && buckets_[end - 1] == 0) --end;
  if (end < bucket_count) max_ = std::min(max_, bucket_start(end) - 1);
}

std::optional<Distribution> DistributionSum::finish(std::string event, std::string unit) const {
  Distribution result{.event = std::move(event), .unit = std::move(unit), .max = max_};
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    if (buckets_[bucket] == 0) continue;
    const std::uint64_t high =
        bucket + 1 < bucket_count ? bucket_start(bucket + 1) - 1 : std::max(max_, largest_bucketed_value);
    result.buckets.push_back({bucket_start(bucket), high, buckets_[bucket]});
  }
  if (result.buckets.empty()) return std::nullopt;
  result.min = result.buckets.front().low;
  result.p50 = percentile(buckets_, 0.5, max_);
  result.p90 = percentile(buckets_, 0.9, max_);
  result.p99 = percentile(buckets_, 0.99, max_);
  result.p999 = percentile(buckets_, 0.999, max_);
  return result;
}

const Distribution* find_distribution(const Region& region, std::string_view event) {
  const auto found = std::find_if(region.distributions.begin(), region.distributions.end(),
                                  [&](const Distribution& one) { return one.event == event; });
  return found == region.distributions.end() ? nullptr : &*found;
}

}  // namespace hodo::results
