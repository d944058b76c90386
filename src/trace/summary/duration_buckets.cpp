#include "trace/summary/duration_buckets.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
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
  std::vector<std::uint32_t> starts(calls.size() + 1);
  for (const Bucket& bucket : slots_) starts[bucket.key >> 32U] += bucket.key != 0 ? 1 : 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Bucket> by_function(used_);
  for (const Bucket& bucket : slots_) {
    if (bucket.key != 0) by_function[--starts[bucket.key >> 32U]] = bucket;
  }
  brief_.resize(calls.size());
  std::vector<std::optional<Durations>> all(calls.size());
  for (std::size_t function = 0; function < calls.size(); ++function) {
    const auto falling = std::span{by_function}.subspan(starts[function], starts[function + 1] - starts[function]);
    std::ranges::sort(falling, std::greater{}, &Bucket::longest);
    // The percentiles are asked for from the top down, so each goes on where the last one stopped.
    auto next = falling.begin();
    pt::Tsc brief = exact_durations;
    pt::Tsc reached = 0;
    std::uint64_t passed = 0;
    const auto percentile = [&](std::uint64_t percent) -> pt::Tsc {
      while (passed <= calls[function] - (calls[function] * percent + 99) / 100) {
        if (next != falling.end() && next->longest >= brief - 1) {
          reached = next->longest;
          passed += next++->calls;
        } else if (brief > 1) {
          reached = --brief;
          passed += brief_[function][brief];
        } else {
          return 0;
        }
      }
      return reached;
    };
    if (calls[function] == 0) continue;
    Durations& durations = all[function].emplace();
    durations.max = percentile(100);
    durations.p99 = percentile(99);
    durations.p90 = percentile(90);
    durations.p50 = percentile(50);
  }
  return all;
}

}  // namespace hodo::trace
