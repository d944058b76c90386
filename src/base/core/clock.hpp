#pragma once

#include <cstdint>
#include <ctime>

namespace hodo {

[[nodiscard]] constexpr std::uint64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

[[nodiscard]] std::uint64_t clock_ns(clockid_t clock) noexcept;
[[nodiscard]] std::uint64_t monotonic_ns() noexcept;

#if defined(__x86_64__)
/// How far the time-stamp counter and a clock advanced in the same time.
struct TickRate {
  std::uint64_t ticks = 0;
  std::uint64_t ns = 0;
};

/// Sleeps for about a millisecond.
[[nodiscard]] TickRate measure_tick_rate(clockid_t clock) noexcept;
#endif

}  // namespace hodo
