#include "regions/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "counting/collector.hpp"
#include "counting/plan.hpp"
#include "events/host_resolver.hpp"
#include "kernel/counter_page.hpp"
#include "kernel/tick_clock.hpp"
#include "regions/arena/description.hpp"
#include "regions/markers/thread_selector.hpp"

namespace hodo::regions {
namespace {

using counting::Resource;
using counting::SetEvent;
using events::TopdownRole;

constexpr std::chrono::nanoseconds default_turn = std::chrono::milliseconds{10};
/// A turn's first column is the time.
constexpr counting::TurnLimits turn_limits{.events = max_columns - 1, .slots = max_turn_counters, .always_counted = 7};

UsageError too_many_events() {
  return {"cannot measure regions", fmt::format("at most {} events in {} turns are possible", max_events, max_turns),
          "ask for fewer in one run"};
}

/// A ring adds to the cost of every occurrence, so it suits only events that are themselves costly.
Source source_for_software(const perf_event_attr& attr) {
  if (attr.type != PERF_TYPE_SOFTWARE) return Source::system_call;
  switch (attr.config) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK: return Source::task_clock;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
    case PERF_COUNT_SW_CPU_MIGRATIONS:
    case PERF_COUNT_SW_ALIGNMENT_FAULTS:
    case PERF_COUNT_SW_EMULATION_FAULTS: return Source::ring;
    default: return Source::system_call;
  }
}

/// How markers read the slots of one group.
Source source_for(const counting::Source& source, bool has_topdown, bool always_read) {
  const bool is_unsafe = !source.cpus.empty() && !kernel::can_read_mixed_cores;
  if (source.resource == Resource::core)
    return always_read || has_topdown || is_unsafe ? Source::core_read : Source::core;
  return always_read ? Source::system_call : source_for_software(source.attr);
}

/// Why no thread's regions can have the event; empty if they can. The measured program opens its counters much later,
/// so they are tried here first.
std::string why_not_in_regions(const SetEvent& event, const counting::Driver& driver) {
  if (!event.unavailable.empty()) return event.unavailable;
  if (event.sources.empty()) return "it is known only for the whole of a command";
  if (event.gauge) return "it is a level, and not something that a region adds to";
  for (const counting::Source& source : event.sources) {
    const bool is_shared = source.resource == Resource::socket;
    const auto target = is_shared ? kernel::Target::whole_cpu(source.cpus.at(0)) : kernel::Target::self();
    const auto group = driver.make_group(target);
    std::vector members{source};
    if (source.role == TopdownRole::metric) members.insert(members.begin(), counting::slots_leader_for(source));
    for (const counting::Source& member : members) {
      perf_event_attr attr = member.attr;
      attr.disabled = &member == members.data();
      attr.pinned = attr.exclusive = 0;
      const auto [error, user_only] = counting::add_counter(*group, attr, member.resource, !event.modes_chosen);
      if (user_only) attr.exclude_kernel = attr.exclude_hv = 1;
      if (error != 0) return kernel::explain_open_failure(error, attr, target, driver.host()).cause;
    }
  }
  return {};
}

/// Writes counting's plan in the fixed form that a measured program can be given.
class CounterWriter {
 public:
  CounterWriter(const counting::EventSet& set, const counting::Plan& planned, bool always_read)
      : set_{set}, planned_{planned}, always_read_{always_read} {
    for (const counting::Slot& slot : planned.slots) numbers_.try_emplace(slot.event, numbers_.size());
  }

  /// The `CounterPlan::event` that counts it.
  [[nodiscard]] std::optional<std::size_t> number_of(std::size_t event) const {
    const counting::SlotList& slots = planned_.event_slots[event];
    return slots.empty() ? std::nullopt : std::optional{numbers_.at(planned_.slots[slots.front()].event)};
  }

  void write(RegionPlan& plan) const {
    if (numbers_.size() > max_events || planned_.turns > max_turns || planned_.slots.size() > max_counters) {
      throw too_many_events();
    }
    plan.turn_count = static_cast<std::uint32_t>(planned_.turns);
    for (std::size_t turn = 0; turn < planned_.turns; ++turn) write_turn(plan, turn);
  }

 private:
  /// Nothing stands for the leader that the plan gives to top-down metrics.
  using NumbersByEvent = std::map<std::optional<std::size_t>, std::size_t>;

  void write_turn(RegionPlan& plan, std::size_t turn) const {
    NumbersByEvent columns;
    std::uint8_t groups = 0;
    for (const counting::PlannedGroup& group : planned_.groups) {
      if (group.turn != turn) continue;
      const auto slots = std::span{planned_.slots}.subspan(group.first_slot, group.size);
      const bool has_topdown = slots.front().source.role == TopdownRole::slots;
      const auto first_follower = std::find_if(slots.begin(), slots.end(), [](const counting::Slot& slot) {
        return slot.source.role == TopdownRole::metric;
      });
      for (const auto& [source, unused, event] : slots) {
        const SetEvent& served = set_.events[*(event ? event : first_follower->event)];
        CounterPlan& counter = plan.counters[plan.counter_count++] = plan_of(source.attr);
        counter.source = source_for(source, has_topdown, always_read_);
        counter.turn = static_cast<std::uint8_t>(turn);
        counter.group = groups;
        counter.column = static_cast<std::uint8_t>(columns.try_emplace(event, columns.size() + 1).first->second);
        counter.event = static_cast<std::uint8_t>(numbers_.at(event));
        counter.one_core_type = source.resource == Resource::core && served.sources.size() < set_.core_types;
        counter.may_leave_out_kernel = !served.modes_chosen;
      }
      ++groups;
    }
  }

  const counting::EventSet& set_;
  const counting::Plan& planned_;
  bool always_read_;
  NumbersByEvent numbers_;
};

/// Returns the event's number. Each counter is opened on the CPUs of its PMU's mask, which has one for each socket.
std::size_t add_socket_event(RegionPlan& plan, const SetEvent& event) {
  for (const counting::Source& source : event.sources) {
    for (const int cpu : source.cpus) {
      if (plan.socket_counter_count == max_socket_counters || plan.socket_event_count == max_events)
        throw too_many_events();
      SocketCounterPlan& added = plan.socket_counters[plan.socket_counter_count++] = {plan_of(source.attr), cpu};
      added.counter.event = static_cast<std::uint8_t>(plan.socket_event_count);
    }
  }
  return plan.socket_event_count++;
}

void plan_counters(RegionPlan& plan, counting::EventSet set, bool always_read, const counting::Driver& driver) {
  if (set.events.size() > Description::max_named_events) throw too_many_events();
  Description description{.ledger = set.ledger};
  for (SetEvent& event : set.events) {
    auto& described = description.events.emplace_back(
        Description::NamedEvent{{.event = event.name, .group = event.group, .unit = event.unit, .scale = event.scale}});
    described.is_time = event.kind == events::EventKind::duration_time;
    if (!described.is_time) described.blank.reason = why_not_in_regions(event, driver);
    if (described.blank.reason.empty() && !described.is_time && event.sources[0].resource == Resource::socket)
      described.socket_event = add_socket_event(plan, event);
    if (!described.blank.reason.empty() || described.socket_event) event.sources.clear();
  }
  for (const auto& metric : set.metrics) description.metrics.push_back({metric.metric, metric.group});

  const counting::Plan planned = counting::make_plan(set, driver, {.whole_turns = turn_limits});
  const CounterWriter writer{set, planned, always_read};
  writer.write(plan);
  for (std::size_t event = 0; event < set.events.size(); ++event) {
    auto& described = description.events[event];
    described.counted_as = writer.number_of(event);
    if (described.counted_as || set.events[event].sources.empty()) continue;
    described.blank.reason = set.events[event].written_group
                                 ? "braces are never split without ':W', and these hold more than fits in a turn"
                                 : "pinned events leave too few counters";
  }
  description.store_in(plan);
  if (!is_valid(plan)) throw too_many_events();
}

std::vector<std::string> list_of(const std::string& text) {
  return text.empty() ? std::vector<std::string>{} : std::vector{text};
}

}  // namespace

std::unique_ptr<RegionPlan> plan_regions(const counting::EventSet& set, const Options& options,
                                         const counting::Driver& driver) {
  auto plan = std::make_unique<RegionPlan>();
  const auto turn = options.turn.count() == 0 ? default_turn : options.turn;
  if (turn < std::chrono::milliseconds{1} || turn > std::chrono::hours{24} || options.timeout.count() < 0) {
    throw UsageError{"cannot measure regions", "a turn must last from 1 ms to 24 h, and a timeout cannot be negative"};
  }
  check_selector(options.threads);
  if (options.threads.size() >= plan->threads.size()) {
    throw UsageError{"cannot select threads",
                     fmt::format("the list is longer than {} characters", plan->threads.size() - 1),
                     "use ranges, or a pattern of names"};
  }
  options.threads.copy(plan->threads.data(), options.threads.size());
  plan->turn_ns = static_cast<std::uint64_t>(turn.count());
  plan->split_idle = options.split_idle;
  plan_counters(*plan, set, options.always_read, driver);
  plan->tick_scale = kernel::TickClock::measure_scale();
  return plan;
}

std::unique_ptr<RegionPlan> plan_regions(const Options& options) {
  const events::HostResolver resolver;
  std::vector<std::string> groups;
  for (const auto group : split(options.metrics, ",")) groups.emplace_back(group);
  return plan_regions(counting::make_event_set(resolver.get(), list_of(options.events), groups), options);
}

std::vector<std::size_t> crowded_out_events(const counting::EventSet& set, const RegionPlan& plan,
                                            const counting::Driver& driver) {
  const Description description = Description::of(plan);
  std::vector<std::size_t> competing;
  std::set<std::size_t> seen;
  counting::EventSet demand;
  const auto demand_counters_for = [&](std::size_t event) {
    demand.events.push_back({.sources = set.events[event].sources});
  };
  for (std::size_t event = 0; event < set.events.size(); ++event) {
    const auto counted_as = description.events[event].counted_as;
    if (!counted_as || set.events[event].sources[0].resource == Resource::none) continue;
    competing.push_back(event);
    if (seen.insert(*counted_as).second) demand_counters_for(event);
  }
  if (plan.turn_count > 1) return competing;
  std::erase_if(competing, [&](std::size_t event) {
    demand_counters_for(event);
    const bool fits = counting::fit_at_once(demand, driver);
    if (!fits) demand.events.pop_back();
    return fits;
  });
  return competing;
}

}  // namespace hodo::regions
