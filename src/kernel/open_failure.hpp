// Turns a bare errno from perf_event_open into a cause and the smallest remedy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/error.hpp"
#include "kernel/event_fd.hpp"

namespace hodo::kernel {

/// The facts that tell one cause from another. A plain value, so that tests can describe any host.
struct HostFacts {
  std::optional<int> paranoid = 2;  ///< Nothing if the kernel was built without perf events.
  bool privileged = false;          ///< Has a capability that lifts this paranoid level.
  bool has_core_pmu = true;
  int simplest_open_error = 0;  ///< The errno for an event that needs no hardware and no privilege.
  bool seccomp = false;         ///< A system call filter is in force.
  std::uint64_t descriptor_limit = 1024;
  std::uint64_t max_sample_rate = 100'000;
  bool has_ibs = false;  ///< AMD's way of sampling precisely.
};

/// Looks at this machine. It reads several files, so call it only after a failure.
[[nodiscard]] HostFacts probe_host();

enum class FailureKind : std::uint8_t {
  no_pmu,         ///< The machine has no hardware counters at all.
  unsupported,    ///< The PMU or the kernel does not offer this event, or not with these settings.
  paranoid,       ///< kernel.perf_event_paranoid forbids it.
  not_permitted,  ///< The target belongs to someone else, or a security module objects.
  blocked,        ///< The system call itself is filtered or missing.
  descriptors,
  no_slot,  ///< Every breakpoint register is taken, or another user holds the PMU.
  target_gone,
  other,
};

struct OpenFailure {
  FailureKind kind = FailureKind::other;
  std::string cause;
  std::string remedy;

  [[nodiscard]] Error to_error(std::string_view event_name) const;
};

[[nodiscard]] OpenFailure explain_open_failure(int error, const perf_event_attr& attr, Target target,
                                               const HostFacts& host);

/// Whether `error` may go away if the event leaves out the kernel: the fallback for unprivileged users.
[[nodiscard]] bool may_work_in_user_mode(int error, const perf_event_attr& attr) noexcept;

}  // namespace hodo::kernel
