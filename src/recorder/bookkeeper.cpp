#include "recorder/bookkeeper.hpp"

#include <string>
#include <utility>

#include "base/core/arithmetic.hpp"

namespace hodo::recorder {
namespace {

/// The time between the ticks by which the kernel tells user time from its own.
std::uint64_t tick_ns() {
  timespec resolution{};
  ::clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return nanoseconds_of(resolution);
}

}  // namespace

Bookkeeper::Clocks Bookkeeper::read_clocks() {
  const Scope& scope = settings_.scope;
  const MachineTime machine = machine_time();
  const CpuTime used = scope.launches()         ? family_->usage().time
                       : scope.is_system_wide() ? machine.used
                                                : attached_.look().time;
  return {settings_.now_ns().value_or(0), used, machine.stolen_ns};
}

void Bookkeeper::open() {
  attached_ = kernel::AttachedTime{settings_.scope.processes, /*with_switches=*/false};
  // A held command has used no time, and finding that out takes a look at every process.
  const bool is_held = settings_.scope.launches() && !settings_.starts_paused();
  last_ = is_held ? Clocks{settings_.now_ns().value_or(0), {}, machine_time().stolen_ns} : read_clocks();
}

void Bookkeeper::note(const std::vector<CpuRings::Count>& counts, perfdata::Notes& notes) {
  using std::to_string;
  if (counts.empty()) return;
  const Clocks before = std::exchange(last_, read_clocks());
  for (const auto& [event, tid, value] : counts) {
    const std::uint64_t change = less_by(value, std::exchange(noted_[{event, tid}], value));
    notes.add(perfdata::counted_key, {to_string(event), to_string(tid), to_string(change)});
  }
  const Scope& scope = settings_.scope;
  const bool never_paused = !settings_.start_paused && settings_.control.empty();
  const bool is_of_same_work =
      never_paused && scope.follow_children && scope.cpus.empty() && scope.threads.empty() && !settings_.takes_turns();
  const CpuTime used = is_of_same_work ? last_.used.since(before.used) : CpuTime{};
  // That of a process that still runs is known only roughly.
  const bool is_exact = is_of_same_work && !settings_.delay && scope.launches() && family_->has_ended();
  notes.add(perfdata::cpu_time_key,
            {to_string(before.now_ns), to_string(last_.now_ns), to_string(used.user_ns), to_string(used.system_ns),
             is_exact ? "1" : "0", to_string(tick_ns()), to_string(less_by(last_.stolen_ns, before.stolen_ns))});
}

}  // namespace hodo::recorder
