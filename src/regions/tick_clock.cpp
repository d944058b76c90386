#include "regions/tick_clock.hpp"

#include <cerrno>
#include <ctime>

#include "base/files.hpp"
#include "base/text.hpp"

namespace hodo::regions {

std::uint64_t monotonic_ns() noexcept {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

#if defined(__aarch64__)

std::uint64_t TickClock::measure_scale() {
  std::uint64_t hertz = 0;
  asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
  return hertz == 0 ? 0 : (std::uint64_t{1'000'000'000} << 32) / hertz;
}

#else

namespace {

struct Instant {
  std::uint64_t ns = 0;
  std::uint64_t ticks = 0;
};

/// Both clocks at once: of several tries, the one least disturbed.
Instant read_both_clocks() {
  Instant best;
  std::uint64_t best_span = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    const std::uint64_t before = kernel::CpuRegisters::timestamp();
    const std::uint64_t ns = monotonic_ns();
    const std::uint64_t span = kernel::CpuRegisters::timestamp() - before;
    if (span >= best_span) continue;
    best_span = span;
    best = {ns, before + span / 2};
  }
  return best;
}

}  // namespace

std::uint64_t TickClock::measure_scale() {
  // The kernel keeps time by the TSC only if it is steady, and agrees between CPUs.
  const auto source = try_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  if (!source || trim(*source) != "tsc") return 0;
  const Instant first = read_both_clocks();
  timespec wait{0, 1'000'000};
  while (::nanosleep(&wait, &wait) != 0 && errno == EINTR) {
  }
  const Instant last = read_both_clocks();
  if (last.ticks <= first.ticks) return 0;
  return static_cast<std::uint64_t>((Uint128{last.ns - first.ns} << 32) / (last.ticks - first.ticks));
}

#endif

}  // namespace hodo::regions
