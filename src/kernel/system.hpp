// What the running kernel says about CPUs, threads and the limits on measuring.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hodo::kernel {

[[nodiscard]] std::size_t page_size() noexcept;
[[nodiscard]] std::vector<int> online_cpus();
/// The CPUs that a thread (0: the caller) may run on.
[[nodiscard]] std::vector<int> allowed_cpus(pid_t tid = 0);
/// Confines a thread (0: the caller) to `cpus`; false if none of them is allowed.
[[nodiscard]] bool pin_thread(pid_t tid, std::span<const int> cpus);

struct CpuLocation {
  int socket = 0;
  int die = 0;
  int core = 0;
};
[[nodiscard]] CpuLocation locate_cpu(int cpu);

/// The threads of a process, in rising order; empty if there is no such process.
[[nodiscard]] std::vector<pid_t> threads_of(pid_t pid);
/// A thread's name; empty if it has gone.
[[nodiscard]] std::string thread_name(pid_t tid);
/// Whether a thread exists and is not a zombie.
[[nodiscard]] bool is_alive(pid_t tid);

/// A number under /proc/sys/kernel, such as "nmi_watchdog"; nothing if this kernel has no such setting.
[[nodiscard]] std::optional<std::int64_t> kernel_setting(const char* name);
[[nodiscard]] std::optional<int> paranoid_level();
[[nodiscard]] std::uint64_t max_sample_rate();
/// Whether the process has CAP_PERFMON or CAP_SYS_ADMIN, which lift the paranoid level.
[[nodiscard]] bool has_perf_privilege();
/// Whether it has CAP_SYS_ADMIN, which alone lifts the level 3 of Debian's kernels.
[[nodiscard]] bool is_administrator();
/// Whether the kernel drives the CPU's own counters.
[[nodiscard]] bool has_core_pmu();

/// The locked memory that rings (with their control pages) may take. The kernel charges the first part to the
/// user, across all of their processes, and the excess to the second.
struct LockAllowance {
  bool unlimited = false;
  std::uint64_t per_user_bytes = 0;     ///< kernel.perf_event_mlock_kb for each online CPU.
  std::uint64_t per_process_bytes = 0;  ///< RLIMIT_MEMLOCK.
};
[[nodiscard]] LockAllowance lock_allowance();

[[nodiscard]] std::uint64_t descriptor_limit() noexcept;
/// Raises the soft limit on open files to the hard one and returns it. A Child made later inherits the new limit
/// unless ChildOptions::descriptor_limit gives the old one.
std::uint64_t raise_descriptor_limit() noexcept;

}  // namespace hodo::kernel
