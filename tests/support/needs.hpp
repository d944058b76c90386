// Whether this machine and user may run a test. The system is asked directly and never through the product, so that
// breaking a feature fails its tests and cannot skip them.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string_view>

namespace hodo::test {

enum class Need : std::uint8_t {
  events,             ///< Software events, in this process's user mode.
  kernel_events,      ///< Also in the kernel.
  whole_cpus,         ///< Also in other users' processes.
  tracepoints,        ///< With their names and raw fields.
  hardware_counters,  ///< That really count.
  lost_counts,        ///< PERF_FORMAT_LOST.
  breakpoints,        ///< Four at once.
  under_six_breakpoints,
  overflow_signals,  ///< A SIGTRAP that says whether it was blocked.
  paranoid_two,
  ptrace,
  seccomp,
  mount_namespace,
  pid_and_time_namespaces,
  cgroup2,
  other_user,
  cpu_zero,
  io_accounting,
  vdso,
  kernel_addresses,  ///< In /proc/kallsyms.
  x86_64,
  no_sanitizer,
  libpfm_4_13,
};

/// Why the need is not met; empty if it is. The text is the same on every machine, for .ci/allowed-skips.
[[nodiscard]] std::string_view lack_of(Need need);

#define HODO_NEED(need) \
  if (const auto lack = ::hodo::test::lack_of(::hodo::test::Need::need); !lack.empty()) GTEST_SKIP() << lack

}  // namespace hodo::test
