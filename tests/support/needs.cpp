#include "support/needs.hpp"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <perfmon/pfmlib.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <utility>

#include "support/sanitizer.hpp"

namespace hodo::test {
namespace {

/// Each probe runs in a process of its own, so it may change anything and need close nothing.
bool holds_in_child(bool (*probe)()) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(probe() ? 0 : 1);
  int status = -1;
  while (child > 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  EXPECT_TRUE(WIFEXITED(status)) << "the probe itself failed";
  return status == 0;
}

std::string system_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

perf_event_attr probe_attr(std::uint32_t type = PERF_TYPE_SOFTWARE, std::uint64_t config = PERF_COUNT_SW_PAGE_FAULTS) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.config = config;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

int open_probe(perf_event_attr attr, pid_t pid = 0, int cpu = -1) {
  return static_cast<int>(::syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0UL));
}

bool opens_events() { return open_probe(probe_attr()) >= 0; }

bool opens_kernel_events() {
  auto attr = probe_attr();
  attr.exclude_kernel = 0;
  return open_probe(attr) >= 0;
}

bool opens_whole_cpus() { return open_probe(probe_attr(), -1, ::sched_getcpu()) >= 0; }

bool opens_tracepoints() {
  // Where tracefs is not mounted, root can have a mount that nobody else sees.
  const long context = ::syscall(SYS_fsopen, "tracefs", 0);
  ::syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  const std::string own_mount = "/proc/self/fd/" + std::to_string(::syscall(SYS_fsmount, context, 0, 0));
  for (const std::string root : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing", own_mount.c_str()}) {
    const std::string id = system_file(root + "/events/sched/sched_process_exec/id");
    if (id.empty()) continue;
    auto attr = probe_attr(PERF_TYPE_TRACEPOINT, std::stoull(id));
    attr.exclude_kernel = 0;
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_RAW;
    return open_probe(attr) >= 0;
  }
  return false;
}

bool counts_instructions() {
  std::uint64_t count = 0;
  const int fd = open_probe(probe_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS));
  return ::read(fd, &count, sizeof count) == sizeof count && count > 0;
}

bool counts_lost_samples() {
  auto attr = probe_attr();
  attr.read_format = PERF_FORMAT_LOST;
  return open_probe(attr) >= 0;
}

template <std::size_t Count>
bool opens_breakpoints() {
  static std::array<std::uint64_t, Count> words;
  for (const auto& word : words) {
    auto attr = probe_attr(PERF_TYPE_BREAKPOINT, 0);
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = reinterpret_cast<std::uintptr_t>(&word);
    attr.bp_len = sizeof word;
    if (open_probe(attr) < 0) return false;
  }
  return true;
}

bool signals_overflows() {
  auto attr = probe_attr();
  attr.disabled = 1;
  attr.sample_period = 1;
  attr.remove_on_exec = 1;
  attr.sigtrap = 1;
  // No flag shows whether a blocked SIGTRAP waits, as it does from Linux 5.19, or kills.
  utsname system{};
  std::pair<int, int> version;
  char dot = 0;
  ::uname(&system);
  std::istringstream{system.release} >> version.first >> dot >> version.second;
  return version >= std::pair{5, 19} && open_probe(attr) >= 0;
}

bool traces_a_child() {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::pause());
  if (child < 0) return false;
  const bool seized = ::ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return seized;
}

bool takes_a_seccomp_filter() {
  sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &allow};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool mounts_privately() {
  return ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         ::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount("none", "/tmp", "tmpfs", 0, nullptr) == 0;
}

bool runs_on_cpu_zero() {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(0, &cpus);
  return ::sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

/// The library does not give its release, but that one added Sapphire Rapids, and the next Alder Lake.
bool has_libpfm_4_13() {
  void* const library = ::dlopen("libpfm.so.4", RTLD_LAZY);
  if (library == nullptr) return false;
  reinterpret_cast<decltype(&pfm_initialize)>(::dlsym(library, "pfm_initialize"))();
  const auto describe = reinterpret_cast<decltype(&pfm_get_pmu_info)>(::dlsym(library, "pfm_get_pmu_info"));
  std::set<std::string> names;
  for (int id = 0; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (describe(static_cast<pfm_pmu_t>(id), &pmu) == PFM_SUCCESS) names.insert(pmu.name);
  }
  return names.contains("spr") && !names.contains("adl_glc");
}

#if defined(__x86_64__)
constexpr bool is_x86_64 = true;
#else
constexpr bool is_x86_64 = false;
#endif

struct Probe {
  bool (*holds)();
  std::string_view otherwise;
};

Probe probe_of(Need need) {
  switch (need) {
    case Need::events: return {opens_events, "perf_event_open is not allowed here"};
    case Need::kernel_events: return {opens_kernel_events, "this user may not measure the kernel"};
    case Need::whole_cpus: return {opens_whole_cpus, "this user may not measure whole CPUs"};
    case Need::tracepoints: return {opens_tracepoints, "this user has no tracepoints"};
    case Need::hardware_counters: return {counts_instructions, "there are no hardware counters"};
    case Need::lost_counts: return {counts_lost_samples, "PERF_FORMAT_LOST needs Linux 6.0"};
    case Need::breakpoints: return {opens_breakpoints<4>, "there are not four hardware breakpoints"};
    case Need::under_six_breakpoints:
      return {[] { return !opens_breakpoints<6>(); }, "there are six or more hardware breakpoints"};
    case Need::overflow_signals: return {signals_overflows, "a signal at each overflow needs Linux 5.19"};
    case Need::paranoid_two:
      return {[] { return system_file("/proc/sys/kernel/perf_event_paranoid") == "2\n"; },
              "perf_event_paranoid is not 2"};
    case Need::ptrace: return {traces_a_child, "ptrace is not allowed here"};
    case Need::seccomp: return {takes_a_seccomp_filter, "there are no seccomp filters"};
    case Need::mount_namespace: return {mounts_privately, "this user cannot mount in a namespace"};
    case Need::pid_and_time_namespaces:
      return {[] { return ::unshare(CLONE_NEWPID | CLONE_NEWTIME) == 0; },
              "this user cannot make PID and time namespaces"};
    case Need::cgroup2:
      return {[] { return system_file("/proc/self/mounts").find(" cgroup2 ") != std::string::npos; },
              "cgroup2 is not mounted"};
    case Need::other_user:
      return {[] { return ::geteuid() == 0 && ::setuid(65534) == 0; }, "this user cannot become another"};
    case Need::cpu_zero: return {runs_on_cpu_zero, "this process may not run on CPU 0"};
    case Need::io_accounting:
      return {[] { return ::access("/proc/self/io", R_OK) == 0; }, "the kernel does not count what a process writes"};
    case Need::vdso: return {[] { return ::getauxval(AT_SYSINFO_EHDR) != 0; }, "this process has no vDSO"};
    case Need::kernel_addresses:
      return {[] {
                std::ifstream symbols{"/proc/kallsyms"};
                std::string address;
                for (std::string rest;
                     symbols >> address && std::getline(symbols, rest) && !rest.ends_with(" _stext");) {
                }
                return symbols && address.find_first_not_of('0') != std::string::npos;
              },
              "the kernel hides its addresses"};
    case Need::x86_64: return {[] { return is_x86_64; }, "this is not x86-64"};
    case Need::no_sanitizer: return {[] { return !under_sanitizer; }, "this is a build with sanitizers"};
    case Need::libpfm_4_13: break;
  }
  return {has_libpfm_4_13, "libpfm4 is not 4.13"};
}

}  // namespace

std::string_view lack_of(Need need) {
  const Probe probe = probe_of(need);
  return holds_in_child(probe.holds) ? "" : probe.otherwise;
}

}  // namespace hodo::test
