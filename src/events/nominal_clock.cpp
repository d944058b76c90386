#include "events/nominal_clock.hpp"

#include <cstdint>
#include <ctime>

namespace hodo::events {

#if defined(__x86_64__)
namespace {

struct ClockPair {
  std::uint64_t ticks = 0;
  std::int64_t ns = 0;
};

/// Both clocks at one moment: of several tries, the one least disturbed by an interrupt.
ClockPair read_both_clocks() {
  ClockPair best;
  std::uint64_t shortest = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    timespec now{};
    const std::uint64_t before = __builtin_ia32_rdtsc();
    ::clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    const std::uint64_t gap = __builtin_ia32_rdtsc() - before;
    if (gap >= shortest) continue;
    shortest = gap;
    best = {before + gap / 2, now.tv_sec * 1'000'000'000 + now.tv_nsec};
  }
  return best;
}

double calibrate_time_stamp_counter() {
  const ClockPair start = read_both_clocks();
  ClockPair end = start;
  while (end.ns - start.ns < 500'000) end = read_both_clocks();
  return static_cast<double>(end.ticks - start.ticks) * 1e9 / static_cast<double>(end.ns - start.ns);
}

}  // namespace

// CPUID states the rate only on recent Intel CPUs, and the kernel does not export it.
std::optional<double> time_stamp_counter_hz() {
  static const double hz = calibrate_time_stamp_counter();
  return hz;
}
#else
std::optional<double> time_stamp_counter_hz() { return std::nullopt; }
#endif

}  // namespace hodo::events
