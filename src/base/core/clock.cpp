#include "base/core/clock.hpp"

#include <cerrno>

#include "base/core/arithmetic.hpp"

namespace hodo {

CpuTime CpuTime::since(const CpuTime& earlier) const {
  return {less_by(user_ns, earlier.user_ns), less_by(system_ns, earlier.system_ns)};
}

std::uint64_t clock_ns(clockid_t clock) noexcept {
  timespec now{};
  ::clock_gettime(clock, &now);
  return nanoseconds_of(now);
}

// Markers call this, so it is spared a second call.
[[gnu::flatten]] std::uint64_t monotonic_ns() noexcept { return clock_ns(CLOCK_MONOTONIC); }

#if defined(__x86_64__)
namespace {

struct ClockPair {
  std::uint64_t ticks = 0;
  std::uint64_t ns = 0;
};

/// Both clocks at one moment: of several tries, the one least disturbed by an interrupt.
ClockPair read_both_clocks(clockid_t clock) {
  ClockPair best;
  std::uint64_t shortest = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    const std::uint64_t before = __builtin_ia32_rdtsc();
    const std::uint64_t ns = clock_ns(clock);
    const std::uint64_t gap = __builtin_ia32_rdtsc() - before;
    if (gap >= shortest) continue;
    shortest = gap;
    best = {before + gap / 2, ns};
  }
  return best;
}

}  // namespace

TickRate measure_tick_rate(clockid_t clock) noexcept {
  const ClockPair first = read_both_clocks(clock);
  timespec wait{0, 1'000'000};
  while (::nanosleep(&wait, &wait) != 0 && errno == EINTR) {
  }
  const ClockPair last = read_both_clocks(clock);
  return {less_by(last.ticks, first.ticks), last.ns - first.ns};
}
#endif

}  // namespace hodo
