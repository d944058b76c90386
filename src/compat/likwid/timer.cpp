#include <hodo-compat/likwid.h>

#include <chrono>
#include <thread>

#include "compat/machine/host.hpp"

using hodo::compat::ticks;
using hodo::compat::ticks_per_ns;

void timer_init() { (void)ticks_per_ns(); }
void timer_finalize() {}
void timer_start(TimerData* timer) { timer->start.int64 = ticks(); }
void timer_stop(TimerData* timer) { timer->stop.int64 = ticks(); }
void timer_reset(TimerData* timer) { *timer = {}; }

uint64_t timer_printCycles(const TimerData* timer) {
  return timer->stop.int64 > timer->start.int64 ? timer->stop.int64 - timer->start.int64 : 0;
}
double timer_print(const TimerData* timer) {
  return static_cast<double>(timer_printCycles(timer)) / ticks_per_ns() / 1e9;
}

uint64_t timer_getCycleClock() { return static_cast<uint64_t>(ticks_per_ns() * 1e9); }
uint64_t timer_getCpuClock() { return timer_getCycleClock(); }
uint64_t timer_getCpuClockCurrent(int cpu) {
  return static_cast<uint64_t>(hodo::compat::cpu_hz(cpu, "scaling_cur_freq"));
}
/// What is taken off each interval for the timer's own cost.
uint64_t timer_getBaseline() { return 0; }

int timer_sleep(unsigned long microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds{microseconds});
  return 0;
}
