#pragma once

#include <cstdint>
#include <ctime>

namespace hodo {

[[nodiscard]] constexpr std::uint64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

/// The kernel knows the sum exactly, but mostly splits it by where its timer's ticks fall.
struct CpuTime {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;

  [[nodiscard]] std::uint64_t total_ns() const { return user_ns + system_ns; }
  CpuTime& operator+=(const CpuTime& other) {
    user_ns += other.user_ns;
    system_ns += other.system_ns;
    return *this;
  }
  [[nodiscard]] CpuTime since(const CpuTime& earlier) const;
};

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
