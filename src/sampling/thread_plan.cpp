#include "sampling/thread_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::sampling {
namespace {

constexpr std::uint64_t max_period = INT64_MAX;

void check_counter(const SamplingCounter& counter, const SamplingSet& set) {
  const auto failure = fmt::format("cannot sample '{}'", counter.event);
  if (counter.period == 0) throw UsageError{failure, "its period is zero", "give a period of at least 1"};
  for (const auto& [name, period] : {std::pair{"period", counter.period},
                                     {"first period", counter.first_period},
                                     {"long period", counter.long_period}}) {
    if (period > max_period) {
      throw UsageError{failure, fmt::format("its {} of {} overflows 63 bits", name, period), "give a smaller one"};
    }
  }
  const auto longest = std::max(counter.period, counter.long_period);
  if (counter.random_mask > max_period - longest) {
    throw UsageError{
        failure,
        fmt::format("its jitter mask {:#x}, added to a period of {}, overflows 63 bits", counter.random_mask, longest),
        "give a smaller mask; one of about a quarter of the period is enough"};
  }
  if (counter.switch_after != 0 && set.timeout.count() != 0) {
    throw UsageError{failure, "its set is to switch both on a timeout and after a number of overflows",
                     "choose one kind of switch for each set"};
  }
}

void check_set(const SamplingSet& set, std::size_t index, bool is_last) {
  const auto failure = fmt::format("cannot use set {}", index);
  if (set.counters.empty()) throw UsageError{failure, "it has no counter", "give it an event to sample"};
  for (const auto& counter : set.counters) check_counter(counter, set);
  if (set.timeout.count() != 0 && set.timeout < std::chrono::nanoseconds{min_clock_period_ns}) {
    throw UsageError{failure, "its timeout is below 10 microseconds", "give a longer timeout"};
  }
  const auto switches = [](const SamplingCounter& counter) { return counter.switch_after != 0; };
  if (!is_last && set.timeout.count() == 0 && std::none_of(set.counters.begin(), set.counters.end(), switches)) {
    throw UsageError{failure, "it never switches, so the sets after it would never run",
                     "give it a timeout, or a number of overflows to switch after"};
  }
}

perf_event_attr as_member(perf_event_attr attr, std::uint64_t period, std::uint64_t fields) {
  attr.sample_period = period;
  attr.sample_type = fields;
  attr.read_format = PERF_FORMAT_GROUP | kernel::read_with_times;
  attr.freq = 0;
  attr.inherit = 0;
  return attr;
}

perf_event_attr as_counting(perf_event_attr attr) {
  attr.precise_ip = 0;
  return as_member(attr, 0, 0);
}

/// PERF_SAMPLE_PERIOD would make a software event sample every occurrence. The group's values give the period.
perf_event_attr as_sampling(const perf_event_attr& attr, std::uint64_t period) {
  return as_member(attr, period, head_fields | PERF_SAMPLE_READ | (attr.sample_type & tail_fields));
}

Member make_timer(const perf_event_attr& leader, std::chrono::nanoseconds timeout) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_TASK_CLOCK;
  attr.exclude_kernel = leader.exclude_kernel;
  attr.use_clockid = leader.use_clockid;
  attr.clockid = leader.clockid;
  return {"task-clock", as_sampling(attr, static_cast<std::uint64_t>(timeout.count()))};
}

void add_counter(PlannedSet& set, std::uint32_t set_index, const SamplingCounter& counter, Member event) {
  const auto or_steady = [&](std::uint64_t period) { return period != 0 ? period : counter.period; };
  const Periods periods{or_steady(counter.first_period), counter.period, or_steady(counter.long_period),
                        counter.random_mask, counter.seed};
  const auto type = event.attr.type;
  const bool is_software = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_BREAKPOINT || type == PERF_TYPE_TRACEPOINT;
  set.counters.push_back({set_index, static_cast<std::uint32_t>(set.members.size()), periods, counter.tag,
                          counter.switch_after, counter.notify, is_software && !kernel::is_clock(event.attr)});
  event.attr = as_sampling(event.attr, periods.first);
  set.members.push_back(std::move(event));
}

PlannedSet plan_set(const SamplingSet& wanted, std::uint32_t index, const FindEvent& find_event) {
  PlannedSet set;
  for (const auto& counter : wanted.counters) add_counter(set, index, counter, find_event(counter.event));
  for (auto& counter : set.counters) {
    for (const auto& companion : wanted.counters[counter.member].companions) {
      auto event = find_event(companion.event);
      event.attr = as_counting(event.attr);
      const auto known = std::find_if(set.members.begin(), set.members.end(), [&](const Member& member) {
        return member.name == event.name && member.filter == event.filter;
      });
      counter.companions.push_back({static_cast<std::size_t>(known - set.members.begin()), companion.cumulative});
      if (known == set.members.end()) set.members.push_back(std::move(event));
    }
  }
  set.has_timer = wanted.timeout.count() != 0;
  if (set.has_timer) set.members.push_back(make_timer(set.members[0].attr, wanted.timeout));
  const auto is_large = [](const PlannedCounter& counter) { return counter.companions.size() > max_set_size; };
  if (set.members.size() > max_set_size || std::any_of(set.counters.begin(), set.counters.end(), is_large)) {
    throw UsageError{fmt::format("cannot use set {}", index), fmt::format("it has more than {} events", max_set_size),
                     "spread them over several sets"};
  }
  return set;
}

/// A clock's timer restarts at a new period without help. Its period must be long enough for the handler to end.
bool can_reprogram_live(const PlannedSet& set) {
  const auto& periods = set.counters[0].periods;
  return set.members.size() == 1 && kernel::is_clock(set.members[0].attr) &&
         std::min(periods.steady, periods.after_hand_over) >= 10 * min_clock_period_ns;
}

}  // namespace

void check_sets(std::span<const SamplingSet> sets) {
  if (sets.empty() || sets.size() > max_sets) {
    throw UsageError{"cannot sample", fmt::format("there are {} sets", sets.size()),
                     fmt::format("give between 1 and {} sets", max_sets)};
  }
  for (std::size_t index = 0; index < sets.size(); ++index) check_set(sets[index], index, index + 1 == sets.size());
}

ThreadPlan make_plan(std::span<const SamplingSet> sets, const FindEvent& find_event) {
  check_sets(sets);
  ThreadPlan plan;
  for (std::uint32_t index = 0; index < sets.size(); ++index)
    plan.sets.push_back(plan_set(sets[index], index, find_event));
  plan.reprograms_live = plan.sets.size() == 1 && can_reprogram_live(plan.sets[0]);
  return plan;
}

}  // namespace hodo::sampling
