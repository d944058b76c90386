#pragma once

#include <cstdint>

#include "base/core/clock.hpp"
#include "base/core/ids.hpp"
#include "kernel/counter_page.hpp"

namespace hodo::kernel {

/// Nanoseconds from the CPU's own timer, at a fraction of the cost of clock_gettime(). The origin is arbitrary.
class TickClock {
 public:
  /// Nanoseconds per tick, times 2^32; or 0 if the timer is not steady. On x86-64 this takes about a millisecond.
  [[nodiscard]] static std::uint64_t measure_scale();

  /// With a scale of 0 it reads CLOCK_MONOTONIC.
  explicit TickClock(std::uint64_t scale) : scale_{scale} {}

  [[nodiscard]] bool uses_ticks() const noexcept { return scale_ != 0; }
  [[nodiscard, gnu::always_inline]] std::uint64_t now_by_ticks() const noexcept {
    return static_cast<std::uint64_t>((Uint128{CpuRegisters::timestamp()} * scale_) >> 32);
  }
  [[nodiscard, gnu::always_inline]] std::uint64_t now() const noexcept {
    return uses_ticks() ? now_by_ticks() : monotonic_ns();
  }

 private:
  std::uint64_t scale_;
};

}  // namespace hodo::kernel
