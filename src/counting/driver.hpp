// What counting needs from the kernel, as an interface, so that tests can simulate hardware that they lack.
#pragma once

#include <memory>
#include <span>

#include "kernel/event_fd.hpp"
#include "kernel/open_failure.hpp"
#include "kernel/system.hpp"

namespace hodo::counting {

/// Events that go on and off the counters together, for one target.
class CounterGroup {
 public:
  virtual ~CounterGroup() = default;
  /// Opens one more event; the first to open leads. Returns 0 or the errno.
  virtual int add(const perf_event_attr& attr) = 0;
  virtual void set_enabled(bool enabled) = 0;
  /// One reading for each member, in order. False if the kernel has put the group out of action.
  virtual bool read(std::span<kernel::Reading> out) = 0;
  /// Points the leader, a disabled breakpoint, at another address.
  virtual bool move_breakpoint(const perf_event_attr& attr) = 0;
  /// Empty in a simulation.
  [[nodiscard]] virtual std::span<const kernel::EventFd> descriptors() const { return {}; }
};

class Driver {
 public:
  virtual ~Driver() = default;
  [[nodiscard]] virtual std::unique_ptr<CounterGroup> make_group(kernel::Target target) const = 0;
  /// Whether these events open as one group and then really get counters, on a PMU that serves `cpus` (empty: all).
  /// Trying it sees what no table can: a watchdog, a hypervisor, and events tied to particular counters.
  [[nodiscard]] virtual bool fit_together(std::span<const perf_event_attr> attrs, std::span<const int> cpus,
                                          bool socket_wide) const = 0;
  [[nodiscard]] virtual kernel::HostFacts host() const = 0;
  [[nodiscard]] virtual kernel::CpuLocation locate(int cpu) const = 0;
};

[[nodiscard]] const Driver& kernel_driver();

}  // namespace hodo::counting
