// What is true of the kernel's own events on every machine.
#pragma once

#include <linux/perf_event.h>

namespace hodo::kernel {

/// cpu-clock and task-clock count nanoseconds, in the kernel too even when asked not to.
[[nodiscard]] inline bool is_clock(const perf_event_attr& attr) noexcept {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/// In user mode these would open, and read a false 0.
[[nodiscard]] inline bool happens_only_in_kernel(const perf_event_attr& attr) noexcept {
  if (attr.type != PERF_TYPE_SOFTWARE) return attr.type == PERF_TYPE_TRACEPOINT;
  return attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
         attr.config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

}  // namespace hodo::kernel
