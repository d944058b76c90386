#pragma once

#include <cstdint>

namespace hodo::sampling {

struct Periods {
  std::uint64_t first = 0;
  std::uint64_t steady = 0;
  std::uint64_t after_hand_over = 0;
  std::uint64_t random_mask = 0;
  std::uint64_t seed = 0;
};

/// The periods that follow the first, for one counter in one thread.
class PeriodSchedule {
 public:
  /// Each `stream` draws other numbers from the same seed.
  PeriodSchedule(const Periods& periods, std::uint64_t stream)
      : periods_{periods}, state_{mix(periods.seed) ^ mix(~stream * step)} {}

  [[nodiscard]] std::uint64_t next(bool after_hand_over) noexcept {
    state_ += step;
    return (after_hand_over ? periods_.after_hand_over : periods_.steady) + (mix(state_) & periods_.random_mask);
  }

 private:
  // SplitMix64 (Steele, Lea and Flood), whose low bits are as good as its high ones: masks use only those.
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  Periods periods_;
  std::uint64_t state_;
};

}  // namespace hodo::sampling
