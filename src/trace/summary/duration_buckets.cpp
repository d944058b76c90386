#include "trace/summary/duration_buckets.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace hodo::trace {
namespace {

std::uint64_t key_of(std::uint32_t function, pt::Tsc duration) {
  constexpr unsigned bits = std::bit_width(DurationBuckets::exact_durations - 1);
  const auto shift = static_cast<unsigned>(std::bit_width(duration | (DurationBuckets::exact_durations - 1))) - bits;
  return std::uint64_t{function} << 32U | std::uint64_t{shift} << bits | duration >> shift;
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
  std::size_t left = 0;
  for (const Call call : std::span{pending_}.first(std::exchange(pending_count_, 0))) {
    if (call.function >= brief_.size()) brief_.resize(call.function + std::size_t{1});
    const bool is_long = call.duration >= exact_durations;
    const bool wrapped = ++brief_[call.function][is_long ? 0 : call.duration] == 0;
    pending_[left] = call;
    left += static_cast<unsigned>(is_long) | static_cast<unsigned>(wrapped);
  }
  std::array<std::uint64_t, std::tuple_size_v<decltype(pending_)>> keys;
  for (std::size_t index = 0; index < left; ++index) {
    keys[index] = key_of(pending_[index].function, pending_[index].duration);
    __builtin_prefetch(&slots_[home_of(keys[index])]);
  }
  for (std::size_t index = 0; index < left; ++index) {
    const pt::Tsc duration = pending_[index].duration;
    Bucket& bucket = slot_for(keys[index]);
    used_ += bucket.key == 0 ? 1 : 0;
    const std::uint64_t calls = duration < exact_durations ? UINT8_MAX + 1 : 1;
    bucket = {keys[index], std::max(bucket.longest, duration), bucket.calls + calls};
  }
}

std::vector<std::optional<Durations>> DurationBuckets::percentiles(const std::vector<std::uint64_t>& calls) {
  settle();
  std::vector<std::vector<const Bucket*>> by_function(calls.size());
  for (const Bucket& bucket : slots_) {
    if (bucket.key != 0) by_function[bucket.key >> 32U].push_back(&bucket);
  }
  brief_.resize(calls.size());
  std::vector<std::optional<Durations>> all(calls.size());
  std::vector<Bucket> falling;
  for (std::size_t function = 0; function < calls.size(); ++function) {
    falling.clear();
    for (pt::Tsc duration = exact_durations - 1; duration != 0; --duration) {
      if (const unsigned count = brief_[function][duration]) falling.push_back({0, duration, count});
    }
    for (const Bucket* bucket : by_function[function]) falling.push_back(*bucket);
    std::ranges::sort(falling, std::greater{}, &Bucket::longest);
    const auto percentile = [&](std::uint64_t percent) -> pt::Tsc {
      std::uint64_t above = calls[function] - (calls[function] * percent + 99) / 100;
      for (const Bucket& bucket : falling) {
        if (bucket.calls > above) return bucket.longest;
        above -= bucket.calls;
      }
      return 0;
    };
    if (calls[function] != 0) all[function] = {percentile(50), percentile(90), percentile(99), percentile(100)};
  }
  return all;
}

}  // namespace hodo::trace
