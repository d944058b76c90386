#include "results/histogram.hpp"

#include <cmath>

namespace hodo::results {

std::uint64_t percentile(const Buckets& buckets, double share, std::uint64_t max) {
  double total = 0;
  for (const auto count : buckets) total += static_cast<double>(count);
  const double rank = std::max(1.0, std::ceil(total * share));
  double seen = 0;
  for (std::size_t bucket = 0; bucket + 1 < bucket_count; ++bucket) {
    seen += static_cast<double>(buckets[bucket]);
    if (seen < rank) continue;
    // A region that always costs the same gets that exact value.
    const bool holds_all = static_cast<double>(buckets[bucket]) == total;
    if (holds_all || rank == total) return max;
    return std::min(max, (bucket_start(bucket) + bucket_start(bucket + 1)) / 2);
  }
  return max;
}

}  // namespace hodo::results
