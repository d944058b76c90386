#include "counting/collector.hpp"

#include <algorithm>
#include <cerrno>
#include <set>

#include "kernel/counter_page.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::counting {
namespace {

bool belongs_at(const Source& source, const CountTarget& target) {
  if ((source.resource == Resource::socket) != target.socket_wide) return false;
  return target.cpu < 0 || source.cpus.empty() ||
         std::find(source.cpus.begin(), source.cpus.end(), target.cpu) != source.cpus.end();
}

}  // namespace

AddedCounter add_counter(CounterGroup& group, perf_event_attr attr, Resource resource, bool may_leave_out_kernel) {
  const int refusal = group.add(attr);
  if (!may_leave_out_kernel || !kernel::may_work_in_user_mode(refusal, attr)) return {refusal};
  attr.exclude_kernel = attr.exclude_hv = 1;
  const int error = group.add(attr);
  // Some PMUs cannot tell the modes apart, and then privilege is what is missing.
  if (error == EINVAL && resource == Resource::none) return {refusal};
  return {error, true};
}

Collector::Collector(const EventSet& set, const Plan& plan, const std::vector<CountTarget>& targets,
                     const Driver& driver, OpenOptions options)
    : set_{set},
      plan_{plan},
      driver_{driver},
      options_{options},

      outcomes_(plan.slots.size()),
      totals_{0, plan.slots.size()},
      scratch_(plan.slots.size()) {
  for (const CountTarget& target : targets) add_target(target);
}

perf_event_attr Collector::attr_for(std::size_t slot, const CountTarget& target, bool leads) const {
  const Source& source = plan_.slots[slot].source;
  const bool follows_thread = target.tid >= 0;
  perf_event_attr attr = source.attr;
  attr.sample_period = 0;
  attr.freq = 0;

  attr.read_format = kernel::read_with_times | (options_.report_exits ? 0U : unsigned{PERF_FORMAT_GROUP});
  attr.disabled = leads;
  attr.inherit = options_.inherit && follows_thread;
  attr.inherit_stat = options_.report_exits && follows_thread;
  attr.watermark = attr.inherit_stat;
  attr.wakeup_watermark = options_.report_exits ? OpenOptions::exit_wakeup_bytes : 0;
  if (!leads) attr.pinned = attr.exclusive = 0;
  if (outcomes_[slot].user_only) attr.exclude_kernel = attr.exclude_hv = 1;
  if (options_.user_reads && source.resource == Resource::core) kernel::request_user_reads(attr);
  return attr;
}

void Collector::open_group(std::size_t target, std::size_t index) {
  const PlannedGroup& planned = plan_.groups[index];
  const std::size_t first = planned.first_slot;
  if (planned.borrows_from) {
    const std::size_t lender = plan_.groups[*planned.borrows_from].first_slot;
    totals_.at(target)[first].open = totals_.at(target)[lender].open;
    outcomes_[first] = outcomes_[lender];
    return;
  }
  OpenGroup& group = group_at(target, index);
  for (std::size_t slot = first; slot < first + planned.size; ++slot) {
    if (slot != plan_.clock_slot && !belongs_at(plan_.slots[slot].source, targets_[target])) continue;
    if (!group.counters) group.counters = driver_.make_group(targets_[target]);
    if (!open_slot(group, slot, targets_[target])) continue;
    group.slots.push_back(slot);
    outcomes_[slot].opened = totals_.at(target)[slot].open = true;
  }
  group.latest.resize(group.slots.size());
}

bool Collector::open_slot(OpenGroup& group, std::size_t slot, const CountTarget& target) {
  const bool leads = group.slots.empty();
  perf_event_attr attr = attr_for(slot, target, leads);
  attr.enable_on_exec =
      options_.start_on_exec && leads && target.tid >= 0 && is_due(plan_.groups[plan_.slots[slot].group]);
  const auto event = plan_.slots[slot].event;
  const bool may_leave_out_kernel = !outcomes_[slot].opened && target.tid >= 0 &&
                                    !kernel::happens_only_in_kernel(attr) &&
                                    !(event && set_.events[*event].modes_chosen);
  const auto [error, user_only] =
      add_counter(*group.counters, attr, plan_.slots[slot].source.resource, may_leave_out_kernel);
  outcomes_[slot].user_only |= user_only;
  // A thread that has just ended is no failure of the event.
  if (error != 0 && error != ESRCH) note_failure(slot, error, target, !leads);
  return error == 0;
}

void Collector::note_failure(std::size_t slot, int error, const CountTarget& target, bool in_company) {
  const bool out_of_descriptors = error == EMFILE || error == ENFILE;
  auto& failure = outcomes_[slot].failure;
  if (failure && !out_of_descriptors) return;
  if (!host_) host_ = driver_.host();
  const perf_event_attr attr = attr_for(slot, target, true);
  failure = kernel::explain_open_failure(error, attr, target, *host_);
  if (out_of_descriptors) throw failure->to_error(set_.events[plan_.slots[slot].event.value_or(0)].name);

  const bool crowded_out = in_company && error == EINVAL && driver_.make_group(target)->add(attr) == 0;
  if (crowded_out) {
    failure = {kernel::FailureKind::no_slot, "its group needs more counters than the PMU has",
               "write a smaller group, or leave out the braces"};
  } else if (failure->kind == kernel::FailureKind::paranoid && target.tid >= 0 && attr.exclude_kernel == 0 &&
             host_->paranoid == 2) {
    // User mode was tried already, or would count nothing.
    failure->remedy = "run 'sudo sysctl kernel.perf_event_paranoid=1'";
  }
}

void Collector::switch_group(std::size_t target, std::size_t index, bool on) {
  const PlannedGroup& planned = plan_.groups[index];
  OpenGroup& group = group_at(target, planned.borrows_from.value_or(index));
  if (group.latest.empty()) return;
  const bool takes_over_register = on && planned.turn && group.slots != SlotList{planned.first_slot} &&
                                   plan_.slots[planned.first_slot].source.resource == Resource::breakpoint;
  if (takes_over_register) {
    collect(group, target);
    // The kernel clears enable_on_exec at exec, and then insists that all but the address stays the same.
    const bool moved = group.counters->move_breakpoint(attr_for(planned.first_slot, targets_[target], true));
    if (!moved) return;
    group.slots = {planned.first_slot};
  }
  group.counters->set_enabled(on);
}

void Collector::switch_target(std::size_t target, bool on) {
  for (std::size_t i = 0; i < plan_.groups.size(); ++i) {
    // The clock is the last group, and must cover the others.
    const std::size_t group = on ? plan_.groups.size() - 1 - i : i;
    if (is_due(plan_.groups[group])) switch_group(target, group, on);
  }
}

void Collector::start() {
  const bool threads_await_exec = std::exchange(options_.start_on_exec, false);
  started_ = true;
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    if (!threads_await_exec || targets_[target].tid < 0) switch_target(target, true);
  }
}

void Collector::stop() {
  started_ = false;
  for (std::size_t target = 0; target < targets_.size(); ++target) switch_target(target, false);
}

std::size_t Collector::add_target(CountTarget target) {
  const std::size_t index = targets_.size();
  targets_.push_back(target);
  groups_.resize(targets_.size() * plan_.groups.size());
  totals_.add_target(std::vector<Cell>(plan_.slots.size()));
  for (std::size_t group = 0; group < plan_.groups.size(); ++group) open_group(index, group);
  if (started_) switch_target(index, true);
  return index;
}

void Collector::retire(std::size_t target) {
  for (std::size_t index = 0; index < plan_.groups.size(); ++index) {
    OpenGroup& group = group_at(target, index);
    if (!group.slots.empty()) collect(group, target);
    group = {};
  }
}

void Collector::next_turn() {
  if (plan_.turns == 1) return;
  const std::size_t earlier = std::exchange(turn_, (turn_ + 1) % plan_.turns);
  has_rotated_ = true;
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    for (const auto& [turn, on] : {std::pair{earlier, false}, std::pair{turn_, true}}) {
      for (std::size_t group = 0; group < plan_.groups.size(); ++group) {
        if (plan_.groups[group].turn == turn) switch_group(target, group, on);
      }
    }
  }
}

void Collector::collect(OpenGroup& group, std::size_t target) {
  const auto readings = std::span{scratch_}.first(group.slots.size());
  const bool in_action = group.counters->read(readings);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    Cell& cell = totals_.at(target)[group.slots[i]];
    if (!in_action) {
      // A pinned event that lost its counter has no times. It must not look complete.
      ++cell.time_enabled_ns;
      continue;
    }
    cell.value += readings[i].value - group.latest[i].value;
    cell.time_enabled_ns += readings[i].time_enabled_ns - group.latest[i].time_enabled_ns;
    cell.time_running_ns += readings[i].time_running_ns - group.latest[i].time_running_ns;
    group.latest[i] = readings[i];
  }
}

const Snapshot& Collector::read() {
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!groups_[i].slots.empty()) collect(groups_[i], i / plan_.groups.size());
  }
  return totals_;
}

const kernel::EventFd* Collector::descriptor(std::size_t target, std::size_t slot) const {
  const OpenGroup& group = groups_[target * plan_.groups.size() + plan_.slots[slot].group];
  const auto member =
      static_cast<std::size_t>(std::find(group.slots.begin(), group.slots.end(), slot) - group.slots.begin());
  if (member == group.slots.size() || group.counters->descriptors().empty()) return nullptr;
  return &group.counters->descriptors()[member];
}

std::vector<CountTarget> socket_targets(const Plan& plan, std::span<const int> cpus, const Driver& driver) {
  std::set<int> readers;
  for (const Slot& slot : plan.slots) {
    if (slot.source.resource == Resource::socket) readers.insert(slot.source.cpus.begin(), slot.source.cpus.end());
  }
  if (readers.empty()) return {};
  std::set<int> sockets;
  for (const int cpu : cpus) sockets.insert(driver.locate(cpu).socket);
  std::vector<CountTarget> targets;
  for (const int cpu : readers) {
    if (cpus.empty() || sockets.contains(driver.locate(cpu).socket)) {
      targets.push_back({kernel::Target::whole_cpu(cpu), true});
    }
  }
  return targets;
}

}  // namespace hodo::counting
