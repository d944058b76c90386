#include "counting/driver.hpp"

#include <sched.h>

#include <algorithm>
#include <vector>

namespace hodo::counting {
namespace {

class KernelGroup final : public CounterGroup {
 public:
  explicit KernelGroup(kernel::Target target) : target_{target} {}

  int add(const perf_event_attr& attr) override {
    auto attempt = kernel::EventFd::try_open(attr, target_, events_.empty() ? nullptr : &events_.front());
    if (attempt.event) events_.push_back(std::move(*attempt.event));
    reads_as_group_ = (attr.read_format & PERF_FORMAT_GROUP) != 0;
    return attempt.error;
  }

  void set_enabled(bool enabled) override {
    if (enabled) {
      events_.front().enable();
    } else {
      events_.front().disable();
    }
  }

  bool read(std::span<kernel::Reading> out) override {
    if (reads_as_group_) return events_.front().read_group(out) == out.size();
    for (std::size_t i = 0; i < out.size(); ++i) {
      if (events_[i].read_group(out.subspan(i, 1)) == 0) return false;
    }
    return true;
  }

  bool move_breakpoint(const perf_event_attr& attr) override { return events_.front().move_breakpoint(attr); }
  [[nodiscard]] std::span<const kernel::EventFd> descriptors() const override { return events_; }

 private:
  kernel::Target target_;
  std::vector<kernel::EventFd> events_;
  bool reads_as_group_ = false;
};

/// Keeps the calling thread on one core type of a hybrid CPU for a while.
class TemporaryAffinity {
 public:
  explicit TemporaryAffinity(std::span<const int> cpus)
      : home_{cpus.empty() ? std::vector<int>{} : kernel::allowed_cpus()} {
    arrived_ = cpus.empty() || kernel::pin_thread(0, cpus);
  }
  TemporaryAffinity(const TemporaryAffinity&) = delete;
  TemporaryAffinity& operator=(const TemporaryAffinity&) = delete;
  ~TemporaryAffinity() {
    if (!home_.empty()) static_cast<void>(kernel::pin_thread(0, home_));
  }
  [[nodiscard]] bool arrived() const { return arrived_; }

 private:
  std::vector<int> home_;
  bool arrived_;
};

bool gets_counters(KernelGroup& group) {
  kernel::Reading leader;
  group.set_enabled(true);
  return group.read({&leader, 1}) && leader.time_running_ns > 0;
}

class KernelDriver final : public Driver {
 public:
  [[nodiscard]] std::unique_ptr<CounterGroup> make_group(kernel::Target target) const override {
    return std::make_unique<KernelGroup>(target);
  }

  [[nodiscard]] bool fit_together(std::span<const perf_event_attr> attrs, std::span<const int> cpus,
                                  bool socket_wide) const override {
    if (attrs.size() > kernel::EventFd::max_group_size) return false;
    KernelGroup group{socket_wide && !cpus.empty() ? kernel::Target::whole_cpu(cpus.front()) : kernel::Target::self()};
    for (const perf_event_attr& wanted : attrs) {
      perf_event_attr attr = wanted;
      attr.disabled = &wanted == attrs.data();
      attr.read_format = kernel::read_with_times;
      attr.pinned = attr.exclusive = 0;
      int error = group.add(attr);
      if (kernel::may_work_in_user_mode(error, attr)) {
        attr.exclude_kernel = attr.exclude_hv = 1;
        error = group.add(attr);
      }
      if (error != 0) return false;
    }
    // A breakpoint takes its register when it is opened, and a lone event has no group to be split from.
    if (attrs.size() == 1 || attrs.front().type == PERF_TYPE_BREAKPOINT) return true;
    const TemporaryAffinity affinity{socket_wide ? std::span<const int>{} : cpus};
    return !affinity.arrived() || gets_counters(group);
  }

  [[nodiscard]] kernel::HostFacts host() const override { return kernel::probe_host(); }
  [[nodiscard]] kernel::CpuLocation locate(int cpu) const override { return kernel::locate_cpu(cpu); }
};

}  // namespace

const Driver& kernel_driver() {
  static const KernelDriver driver;
  return driver;
}

}  // namespace hodo::counting
