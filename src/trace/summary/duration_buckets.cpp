#include "trace/summary/duration_buckets.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace hodo::trace {
namespace {

constexpr unsigned duration_bits = 8;

std::uint64_t bucket_of(pt::Tsc duration) {
  const auto shift = static_cast<unsigned>(std::bit_width(duration | ((1U << duration_bits) - 1))) - duration_bits;
  return std::uint64_t{shift} << duration_bits | duration >> shift;
}

}  // namespace

inline DurationBuckets::Bucket& DurationBuckets::slot_for(std::uint64_t key) {
  std::size_t slot = home_of(key);
  while (slots_[slot].key != key && slots_[slot].key != 0) slot = (slot + 1) & ((std::size_t{1} << slot_bits_) - 1);
  return slots_[slot];
}

void DurationBuckets::settle() {
  if (2 * used_ > slots_.size()) {
    for (const Bucket& bucket : std::exchange(slots_, std::vector<Bucket>(std::size_t{1} << ++slot_bits_))) {
      if (bucket.key != 0) slot_for(bucket.key) = bucket;
    }
  }
  std::array<std::uint64_t, std::tuple_size_v<decltype(pending_)>> keys;
  const std::size_t count = std::exchange(pending_count_, 0);
  for (std::size_t index = 0; index < count; ++index) {
    keys[index] = std::uint64_t{pending_[index].function} << 32U | bucket_of(pending_[index].duration);
    __builtin_prefetch(&slots_[home_of(keys[index])]);
  }
  for (std::size_t index = 0; index < count; ++index) {
    Bucket& bucket = slot_for(keys[index]);
    used_ += bucket.key == 0 ? 1 : 0;
    bucket = {keys[index], std::max(bucket.longest, pending_[index].duration), bucket.calls + 1};
  }
}

std::vector<std::optional<Durations>> DurationBuckets::percentiles(const std::vector<std::uint64_t>& calls) {
  settle();
  std::vector<std::vector<const Bucket*>> by_function(calls.size());
  for (const Bucket& bucket : slots_) {
    if (bucket.key != 0) by_function[bucket.key >> 32U].push_back(&bucket);
  }
  std::vector<std::optional<Durations>> all(calls.size());
  for (std::size_t function = 0; function < calls.size(); ++function) {
    std::ranges::sort(by_function[function], std::greater{}, &Bucket::key);
    const auto percentile = [&](std::uint64_t percent) -> pt::Tsc {
      std::uint64_t above = calls[function] - (calls[function] * percent + 99) / 100;
      for (const Bucket* bucket : by_function[function]) {
        if (bucket->calls > above) return bucket->longest;
        above -= bucket->calls;
      }
      return 0;
    };
    if (calls[function] != 0) all[function] = {percentile(50), percentile(90), percentile(99), percentile(100)};
  }
  return all;
}

}  // namespace hodo::trace
