#include "regions/markers/thread_usage.hpp"

#include <sys/resource.h>

#include "base/core/clock.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::regions {

std::optional<std::uint64_t> thread_usage(const CounterPlan& counter) noexcept {
  if (counter.type != PERF_TYPE_SOFTWARE) return std::nullopt;
  if (kernel::is_clock(attr_of(counter))) return clock_ns(CLOCK_THREAD_CPUTIME_ID);
  rusage usage{};
  // It cannot tell user mode from the kernel, so it is no answer to ':u' or ':k'.
  if (counter.may_leave_out_kernel == 0 || ::getrusage(RUSAGE_THREAD, &usage) != 0) return std::nullopt;
  switch (counter.config) {
    case PERF_COUNT_SW_PAGE_FAULTS: return usage.ru_minflt + usage.ru_majflt;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN: return usage.ru_minflt;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ: return usage.ru_majflt;
    case PERF_COUNT_SW_CONTEXT_SWITCHES: return usage.ru_nvcsw + usage.ru_nivcsw;
    default: return std::nullopt;
  }
}

}  // namespace hodo::regions
