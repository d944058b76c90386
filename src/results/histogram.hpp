#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

// Log-linear buckets: values below 32 have one each, and every later power of two is cut into 16.

namespace hodo::results {

/// Larger values (18 minutes, in nanoseconds) share the last bucket.
inline constexpr std::uint64_t largest_bucketed_value = (std::uint64_t{1} << 40) - 1;

[[nodiscard]] constexpr std::size_t bucket_of(std::uint64_t value) {
  value = std::min(value, largest_bucketed_value);
  const auto shift = static_cast<std::size_t>(59 - std::countl_zero(value | 16));
  return (shift << 4) + (value >> shift);
}

inline constexpr std::size_t bucket_count = bucket_of(largest_bucketed_value) + 1;
using Buckets = std::array<std::uint64_t, bucket_count>;

[[nodiscard]] constexpr std::uint64_t bucket_start(std::size_t bucket) {
  return bucket < 32 ? bucket : (16 + bucket % 16) << (bucket / 16 - 1);
}

/// The least value that `share` of the counted values do not exceed, to within half a bucket. `max` is the largest.
[[nodiscard]] std::uint64_t percentile(const Buckets& buckets, double share, std::uint64_t max);

}  // namespace hodo::results
