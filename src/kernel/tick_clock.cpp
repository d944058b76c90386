#include "kernel/tick_clock.hpp"

#include "base/io/sysfs.hpp"

namespace hodo::kernel {

std::uint64_t TickClock::measure_scale() {
#if defined(__aarch64__)
  std::uint64_t hertz = 0;
  asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
  return hertz == 0 ? 0 : (std::uint64_t{1'000'000'000} << 32) / hertz;
#else
  // The kernel keeps time by the TSC only if it is steady, and agrees between CPUs.
  if (read_attribute("/sys/devices/system/clocksource/clocksource0/current_clocksource") != "tsc") return 0;
  const TickRate rate = measure_tick_rate(CLOCK_MONOTONIC);
  return rate.ticks == 0 ? 0 : static_cast<std::uint64_t>((Uint128{rate.ns} << 32) / rate.ticks);
#endif
}

}  // namespace hodo::kernel
