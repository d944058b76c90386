#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "trace/summary/summary.hpp"

namespace hodo::trace {

/// The durations of each function's calls, in buckets that agree to within 1%.
class DurationBuckets {
 public:
  /// Each duration below this has a bucket to itself.
  static constexpr pt::Tsc exact_durations = 256;

  /// Whether the clock ticked during a call is unpredictable, and its bucket is seldom in the processor's cache. So
  /// calls are gathered without a branch, and their buckets are fetched many at a time.
  void add(std::uint32_t function, pt::Tsc duration) {
    pending_[pending_count_] = {duration, function};
    pending_count_ += duration != 0 ? 1 : 0;
    if (pending_count_ == pending_.size()) settle();
  }

  /// By function, given how many of its calls were timed. Those that were not added took no tick.
  [[nodiscard]] std::vector<std::optional<Durations>> percentiles(const std::vector<std::uint64_t>& calls);

 private:
  struct Call {
    pt::Tsc duration = 0;
    std::uint32_t function = 0;
  };
  struct Bucket {
    std::uint64_t key = 0;  ///< The function above the bucket's number; 0 in a free slot.
    pt::Tsc longest = 0;
    std::uint64_t calls = 0;
  };

  void settle();
  [[nodiscard]] std::size_t home_of(std::uint64_t key) const {
    return key * 0x9e3779b97f4a7c15ULL >> (64U - slot_bits_);
  }
  [[nodiscard]] Bucket& slot_for(std::uint64_t key);

  std::array<Call, 128> pending_;
  std::size_t pending_count_ = 0;
  /// Most calls are brief, and are counted here by function and duration, in few cache lines. A count goes on to its
  /// bucket when it wraps. The counts for duration 0 mean nothing.
  std::vector<std::array<std::uint8_t, exact_durations>> brief_;
  unsigned slot_bits_ = 10;
  std::vector<Bucket> slots_{std::size_t{1} << slot_bits_};
  std::size_t used_ = 0;
};

}  // namespace hodo::trace
