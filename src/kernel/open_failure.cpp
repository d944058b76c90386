#include "kernel/open_failure.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

bool needs_core_pmu(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE || attr.type == PERF_TYPE_RAW;
}

bool is_refusal(int error) { return error == EACCES || error == EPERM; }

OpenFailure paranoid_failure(int level, int needed, std::string_view what, std::string_view alternative) {
  return {FailureKind::paranoid, fmt::format("kernel.perf_event_paranoid is {}, which forbids {}", level, what),
          fmt::format("{}run 'sudo sysctl kernel.perf_event_paranoid={}'", alternative, needed)};
}

/// The cases in which no event at all can be opened.
std::optional<OpenFailure> explain_closed_door(const HostFacts& host) {
  const int error = host.simplest_open_error;
  if (error != ENOSYS && !is_refusal(error)) return std::nullopt;
  if (error == ENOSYS && !host.paranoid && !host.seccomp) {
    return OpenFailure{FailureKind::blocked, "this kernel or sandbox has no perf_event_open system call",
                       "use a kernel built with CONFIG_PERF_EVENTS"};
  }
  // The paranoid level answers EACCES; filters answer EPERM or ENOSYS unless told otherwise.
  if (error == EACCES && !host.privileged && host.paranoid.value_or(0) > 2) {
    return paranoid_failure(host.paranoid.value_or(0), 2, "all measuring without privilege",
                            "run as root or with CAP_SYS_ADMIN (at this level CAP_PERFMON is not enough), or ");
  }
  return OpenFailure{
      FailureKind::blocked,
      fmt::format("the perf_event_open system call is blocked by {}",
                  host.seccomp ? "a seccomp filter, as containers have by default" : "a sandbox or security module"),
      "allow perf_event_open in its policy (Docker and Podman: --cap-add PERFMON)"};
}

OpenFailure explain_refusal(const perf_event_attr& attr, Target target, const HostFacts& host) {
  const int level = host.paranoid.value_or(2);
  if (!host.privileged) {
    if (target.tid == -1 && level > 0) {
      return paranoid_failure(level, 0, "measuring whole CPUs, sockets and cgroups", "");
    }
    if (attr.exclude_kernel == 0 && level > 1) {
      return paranoid_failure(level, 1, "measuring the kernel", "measure user mode only with the ':u' modifier, or ");
    }
    if (attr.type == PERF_TYPE_TRACEPOINT && (attr.sample_type & PERF_SAMPLE_RAW) != 0 && level > -1) {
      return paranoid_failure(level, -1, "reading tracepoint data", "");
    }
    if (target.tid > 0) {
      return {FailureKind::not_permitted, fmt::format("thread {} is not yours to inspect", target.tid),
              "run as the user who owns it, or with CAP_PERFMON"};
    }
    return {FailureKind::not_permitted, "the event needs privilege", "run as root, or with CAP_PERFMON"};
  }
  return {FailureKind::not_permitted, "the kernel refuses it even with CAP_PERFMON",
          "check the container's user namespace, kernel lockdown and the SELinux or AppArmor policy"};
}

OpenFailure explain_rejected_settings(const perf_event_attr& attr, Target target, const HostFacts& host) {
  if (attr.freq != 0 && attr.sample_freq > host.max_sample_rate) {
    return {FailureKind::unsupported,
            fmt::format("{} Hz is above kernel.perf_event_max_sample_rate", std::uint64_t{attr.sample_freq}),
            fmt::format("sample at {} Hz or less", host.max_sample_rate)};
  }
  if (attr.type == PERF_TYPE_BREAKPOINT) {
    return {FailureKind::unsupported, "the CPU cannot watch this address, length and kind of access",
            "align the address to the length (1, 2, 4 or 8); x86 watches 'w', 'rw' or 'x', but not 'r' alone"};
  }
  if (attr.precise_ip == 0 && (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) {
    return {FailureKind::unsupported, "the CPU or the hypervisor keeps no such branch records",
            "for stacks, use --call-graph fp or dwarf"};
  }
  if (attr.precise_ip != 0 && host.has_ibs) {
    return {FailureKind::unsupported,
            "AMD samples precisely only cycles and micro-ops, with the kernel included and no branch records",
            "leave out 'p'; or sample cycles:p as root, with no 'u' and no -b"};
  }
  if (attr.precise_ip != 0) {
    return {FailureKind::unsupported, "the PMU or the hypervisor cannot sample it so precisely",
            attr.precise_ip > 1 ? "use fewer 'p' modifiers" : "leave out the 'p' modifier"};
  }
  return {FailureKind::unsupported,
          target.cpu >= 0 ? fmt::format("its PMU rejects these settings or this group on CPU {}", target.cpu)
                          : "its PMU rejects these settings or this group",
          "try it alone and without modifiers; 'hodo list' shows what is available"};
}

}  // namespace

Error OpenFailure::to_error(std::string_view event_name) const {
  return Error{fmt::format("cannot open event '{}'", event_name), cause, remedy};
}

HostFacts probe_host() {
  const auto level = paranoid_level();
  const int simplest_open_error = EventFd::try_open(dummy_event_attr(), Target::self()).error;
  const bool needs_administrator = level > 2 && simplest_open_error == EACCES;
  return {.paranoid = level,
          .privileged = needs_administrator ? is_administrator() : has_perf_privilege(),
          .has_core_pmu = has_core_pmu(),
          .simplest_open_error = simplest_open_error,
          .seccomp = ::prctl(PR_GET_SECCOMP) > 0,
          .descriptor_limit = descriptor_limit(),
          .max_sample_rate = max_sample_rate(),
          .has_ibs = ::access("/sys/bus/event_source/devices/ibs_op", F_OK) == 0};
}

OpenFailure explain_open_failure(int error, const perf_event_attr& attr, Target target, const HostFacts& host) {
  if (error == EMFILE || error == ENFILE) {
    return {FailureKind::descriptors,
            fmt::format("the limit of {} open files is reached; each event needs one per CPU or thread",
                        host.descriptor_limit),
            "raise 'ulimit -n', or measure fewer events"};
  }
  if (error == ESRCH) {
    return {FailureKind::target_gone, fmt::format("thread {} does not exist", target.tid), "check the id with 'ps'"};
  }
  if (auto closed = explain_closed_door(host)) return *closed;
  // Before permissions: no setting brings back counters that are not there.
  if (needs_core_pmu(attr) && !host.has_core_pmu) {
    return {FailureKind::no_pmu, "this machine has no hardware PMU (virtual machines often have none)",
            "use software events such as task-clock and page-faults, or a machine that exposes its PMU"};
  }
  switch (error) {
    case EACCES:
    case EPERM: return explain_refusal(attr, target, host);
    case ENOENT:
    case ENXIO:
      if (attr.precise_ip != 0 && host.has_ibs) return explain_rejected_settings(attr, target, host);
      return {FailureKind::unsupported,
              attr.config >> 32 != 0 && needs_core_pmu(attr) && attr.type != PERF_TYPE_RAW
                  ? "one kind of core lacks it"
                  : "no PMU of this machine provides it",
              "'hodo list' shows what is available"};
    case ENODEV:
      return {FailureKind::unsupported, "the CPU is offline or lacks the feature", "choose another CPU or event"};
    case EINVAL:
    case EOPNOTSUPP:
    case E2BIG: return explain_rejected_settings(attr, target, host);
    case ENOSPC:
      return {FailureKind::no_slot, "all of the CPU's breakpoint registers are in use",
              "watch fewer addresses at once, and detach any debugger"};
    case EBUSY:
      return {FailureKind::no_slot, "another program has exclusive use of its PMU", "stop the other profiler"};
    case EOVERFLOW:
      return {FailureKind::unsupported, "the stack depth is above kernel.perf_event_max_stack",
              "ask for fewer frames, or raise that setting"};
    default: return {FailureKind::other, std::generic_category().message(error), "run 'hodo doctor'"};
  }
}

bool may_work_in_user_mode(int error, const perf_event_attr& attr) noexcept {
  return is_refusal(error) && attr.exclude_kernel == 0 && attr.exclude_user == 0;
}

}  // namespace hodo::kernel
