// Adding one call to a Tally, such that a reader in another process can tell when it has seen half of the change.
#pragma once

#include <hodo/regions.h>

#include "regions/arena/layout.hpp"

namespace hodo::regions {

[[gnu::always_inline]] inline std::uint64_t begin_call(Tally& tally, std::uint64_t items) {
  const std::uint64_t calls = tally.calls + 1;
  publish(tally.calls_begun, calls);
  std::atomic_thread_fence(std::memory_order_release);
  if (items != HODO_NO_ITEMS) publish_sum(tally.items, items);
  return calls;
}

[[gnu::always_inline]] inline void end_call(Tally& tally, std::uint64_t calls) {
  __atomic_store_n(&tally.calls, calls, __ATOMIC_RELEASE);
}

[[gnu::always_inline]] inline void note_max(Column& column, std::uint64_t value) {
  if (value > column.max) [[unlikely]]
    publish(column.max, value);
}

[[gnu::always_inline]] inline void note_in_buckets(results::Buckets& buckets, std::uint64_t value) {
  publish_sum(buckets[results::bucket_of(value)], 1);
}

}  // namespace hodo::regions
