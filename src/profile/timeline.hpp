#pragma once

#include <vector>

#include "base/core/hash_map.hpp"
#include "profile/profile.hpp"

namespace hodo::profile {

/// Weights by thread, time and stack, for samples in any order and of unknown span. A bucket is a power of two of
/// nanoseconds, and doubles whenever the span outgrows `most_buckets`, so memory does not follow the samples.
class TimelineBuilder {
 public:
  static constexpr std::uint64_t most_buckets = 320;

  /// The least exponent that fits the span into `most_buckets`.
  [[nodiscard]] static unsigned shift_for(Timestamp first, Timestamp last);

  void add(Tid thread, Timestamp time, NodeId node, Weight weight);
  /// The weight's period is nanoseconds from `start`, and is shared out among their buckets.
  void add_interval(Tid thread, Timestamp start, NodeId node, Weight weight);

  /// Calls `visit(thread, time, cells)` for each bucket of each thread; `time` is the bucket's start.
  template <class Visit>
  void for_each_bucket(Visit visit) const {
    for (const auto& [key, bucket] : buckets_) visit(key.first, Timestamp{key.second << shift_}, bucket.cells);
  }

 private:
  using Key = std::pair<Tid, std::uint64_t>;
  struct Bucket {
    std::vector<Slice::Cell> cells;
    std::size_t compact_size = 0;  ///< How many cells there were when none was repeated.
  };

  void widen(Timestamp time);

  HashMap<Key, Bucket> buckets_;
  unsigned shift_ = 0;
  Timestamp first_{UINT64_MAX};
  Timestamp last_{0};
};

/// Sorts cells by node and joins those of the same one.
void compact(std::vector<Slice::Cell>& cells);
/// Sorts slices by thread and bucket, joins those with the same of both, and compacts their cells.
void compact(std::vector<Slice>& slices);

}  // namespace hodo::profile
