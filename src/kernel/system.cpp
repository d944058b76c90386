#include "kernel/system.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"

namespace hodo::kernel {
namespace {

/// Room for as many CPUs as the kernel can be built for.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

std::optional<std::int64_t> number_in_file(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

/// perf events honour only capabilities held in the first user namespace, which maps every id to itself.
bool has_capability(unsigned capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return false;
  if ((sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) == 0) return false;
  const auto id_map = try_read_file("/proc/self/uid_map");
  return !id_map || id_map->find("4294967295") != std::string::npos;
}

}  // namespace

std::size_t page_size() noexcept { return static_cast<std::size_t>(::getpagesize()); }

std::vector<int> online_cpus() {
  auto listed = read_cpu_list("/sys/devices/system/cpu/online");
  return listed && !listed->empty() ? std::move(*listed) : allowed_cpus();
}

std::vector<int> allowed_cpus(pid_t tid) {
  CpuMask mask{};
  ::sched_getaffinity(tid, sizeof mask, mask.data());
  std::vector<int> cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

bool pin_thread(pid_t tid, std::span<const int> cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  return ::sched_setaffinity(tid, sizeof mask, mask.data()) == 0;
}

CpuLocation locate_cpu(int cpu) {
  const auto id = [cpu](std::string_view name) {
    const auto number = number_in_file(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, name));
    return static_cast<int>(std::max<std::int64_t>(number.value_or(0), 0));
  };
  return {id("physical_package_id"), id("die_id"), id("core_id")};
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  for (const auto& name : list_folder(fmt::format("/proc/{}/task", pid))) {
    if (const auto tid = parse_unsigned(name)) threads.push_back(static_cast<pid_t>(*tid));
  }
  std::sort(threads.begin(), threads.end());
  return threads;
}

std::string thread_name(pid_t tid) {
  std::string name = try_read_file(fmt::format("/proc/{}/comm", tid)).value_or("");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

bool is_alive(pid_t tid) {
  const std::string stat = try_read_file(fmt::format("/proc/{0}/task/{0}/stat", tid)).value_or("");
  const std::size_t name_end = stat.rfind(") ");
  return name_end != std::string::npos && stat[name_end + 2] != 'Z' && stat[name_end + 2] != 'X';
}

std::optional<std::int64_t> kernel_setting(const char* name) {
  return number_in_file(fmt::format("/proc/sys/kernel/{}", name));
}

std::optional<int> paranoid_level() {
  const auto level = kernel_setting("perf_event_paranoid");
  return level ? std::optional{static_cast<int>(*level)} : std::nullopt;
}

std::uint64_t max_sample_rate() {
  return static_cast<std::uint64_t>(kernel_setting("perf_event_max_sample_rate").value_or(100'000));
}

bool is_administrator() { return has_capability(CAP_SYS_ADMIN); }
bool has_perf_privilege() { return has_capability(CAP_PERFMON) || is_administrator(); }

bool has_core_pmu() {
  // A core PMU is named "cpu", or lists the CPUs it serves.
  const std::string devices = "/sys/bus/event_source/devices/";
  const auto names = list_folder(devices);
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return name == "cpu" || is_readable(devices + name + "/cpus"); });
}

LockAllowance lock_allowance() {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  const auto kilobytes_a_cpu = static_cast<std::uint64_t>(kernel_setting("perf_event_mlock_kb").value_or(516));
  return {limit.rlim_cur == RLIM_INFINITY || paranoid_level() == -1 || has_capability(CAP_IPC_LOCK),
          kilobytes_a_cpu * 1024 * online_cpus().size(), limit.rlim_cur};
}

std::uint64_t descriptor_limit() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::uint64_t raise_descriptor_limit() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return descriptor_limit();
}

}  // namespace hodo::kernel
