#pragma once

#include <string>

#include "results/histogram.hpp"
#include "results/result.hpp"

namespace hodo::results {

/// Gathers the calls of several turns or threads.
class DistributionSum {
 public:
  void add(const Buckets& buckets, std::uint64_t max);
  void add(const Distribution& distribution);
  /// Takes out calls that were added. The maximum is then known only to within a bucket.
  void subtract(const Distribution& distribution);
  /// Nothing if there were no calls.
  [[nodiscard]] std::optional<Distribution> finish(std::string event, std::string unit) const;

 private:
  Buckets buckets_{};
  std::uint64_t max_ = 0;
};

/// The distribution of `event`, or of "time"; null if the region has none.
[[nodiscard]] const Distribution* find_distribution(const Region& region, std::string_view event);

}  // namespace hodo::results
