// Opens a plan's groups on threads or CPUs, switches them, and reads them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "counting/driver.hpp"
#include "counting/plan.hpp"
#include "counting/snapshot.hpp"

namespace hodo::counting {

/// A thread, CPU or cgroup on which counters are opened.
struct CountTarget : kernel::Target {
  bool socket_wide = false;  ///< It has the socket PMUs whose mask names its CPU, and no others.
};

/// What became of a slot when it was opened.
struct SlotOutcome {
  bool opened = false;  ///< Somewhere.
  bool user_only = false;
  std::optional<kernel::OpenFailure> failure;  ///< The first, anywhere.
};

struct AddedCounter {
  int error = 0;  ///< The errno, or 0.
  bool user_only = false;
};

/// Adds an event to `group`. If privilege is lacking it tries again, if it may, in user mode only.
[[nodiscard]] AddedCounter add_counter(CounterGroup& group, perf_event_attr attr, Resource resource,
                                       bool may_leave_out_kernel);

struct OpenOptions {
  bool inherit = false;        ///< Threads and processes started later count too.
  bool start_on_exec = false;  ///< Thread targets start by themselves, when their held child runs its program.
  bool report_exits = false;   ///< Each inheriting thread's counts go to a ring when it ends; see ThreadExits.
  bool user_reads = false;

  static constexpr std::uint32_t exit_wakeup_bytes = 4096;
};

/// The plan's groups at every target. A refused event costs only itself; running out of descriptors throws.
class Collector {
 public:
  /// `set`, `plan` and `driver` must outlive it.
  Collector(const EventSet& set, const Plan& plan, const std::vector<CountTarget>& targets, const Driver& driver,
            OpenOptions options);

  /// Adds a thread, which counts at once if the others do. Returns its target.
  std::size_t add_target(CountTarget target);
  /// Takes the last reading of a thread that has ended, and closes its descriptors.
  void retire(std::size_t target);

  void start();
  void stop();
  /// Takes this turn's groups off the counters and puts the next turn's on.
  void next_turn();
  [[nodiscard]] std::size_t turn() const { return turn_; }
  [[nodiscard]] bool has_rotated() const { return has_rotated_; }

  /// The totals since opening: one system call for each group and target.
  const Snapshot& read();
  [[nodiscard]] const Snapshot& latest() const { return totals_; }

  [[nodiscard]] const std::vector<CountTarget>& targets() const { return targets_; }
  [[nodiscard]] const std::vector<SlotOutcome>& outcomes() const { return outcomes_; }
  /// Null if the slot is not open there, or uses another's register.
  [[nodiscard]] const kernel::EventFd* descriptor(std::size_t target, std::size_t slot) const;

 private:
  struct OpenGroup {
    std::unique_ptr<CounterGroup> counters;
    SlotList slots;                       ///< Where its members' counts go now; empty if nowhere.
    std::vector<kernel::Reading> latest;  ///< What has been credited to slots so far.
  };

  [[nodiscard]] OpenGroup& group_at(std::size_t target, std::size_t group) {
    return groups_[target * plan_.groups.size() + group];
  }
  [[nodiscard]] perf_event_attr attr_for(std::size_t slot, const CountTarget& target, bool leads) const;
  void open_group(std::size_t target, std::size_t group);
  bool open_slot(OpenGroup& group, std::size_t slot, const CountTarget& target);
  void note_failure(std::size_t slot, int error, const CountTarget& target, bool in_company);
  void switch_target(std::size_t target, bool on);
  void switch_group(std::size_t target, std::size_t group, bool on);
  void collect(OpenGroup& group, std::size_t target);
  [[nodiscard]] bool is_due(const PlannedGroup& group) const { return group.turn.value_or(turn_) == turn_; }

  const EventSet& set_;
  const Plan& plan_;
  const Driver& driver_;
  OpenOptions options_;
  std::vector<CountTarget> targets_;
  std::vector<OpenGroup> groups_;
  std::vector<SlotOutcome> outcomes_;
  std::optional<kernel::HostFacts> host_;
  Snapshot totals_;
  std::vector<kernel::Reading> scratch_;
  std::size_t turn_ = 0;
  bool has_rotated_ = false;
  bool started_ = false;
};

/// A target for each CPU in the masks of the plan's socket PMUs, on the sockets of `cpus` (empty: all sockets).
[[nodiscard]] std::vector<CountTarget> socket_targets(const Plan& plan, std::span<const int> cpus,
                                                      const Driver& driver);

}  // namespace hodo::counting
