#include "recorder/event_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/event_traits.hpp"
#include "kernel/system.hpp"
#include "perfdata/events.hpp"
#include "perfdata/registers.hpp"
#include "recorder/chosen_events.hpp"
#include "recorder/precision.hpp"
#include "recorder/programmed_plan.hpp"
#include "recorder/wait_watcher.hpp"

namespace hodo::recorder {
namespace {

void set_rate(perf_event_attr& attr, const events::EncodedEvent& event, const Settings& settings, EventPlan& plan) {
  const bool has_own = event.period || event.frequency;
  const auto period = has_own ? event.period : settings.period;
  const auto frequency = has_own ? event.frequency : settings.frequency;
  const auto failure = fmt::format("cannot sample '{}'", event.name);
  if (period == 0U) throw UsageError{failure, "its period is zero", "give a period of at least 1"};
  if (frequency == 0U) throw UsageError{failure, "its frequency is zero", "give a frequency of at least 1"};
  if (period > std::uint64_t{INT64_MAX})
    throw UsageError{failure, "its period overflows 63 bits", "give a smaller one"};
  if (period) {
    // The kernel stretches a clock's shorter periods to this, but would state them as given.
    attr.sample_period = std::max(*period, kernel::is_clock(attr) ? sampling::min_clock_period_ns : 1);
    if (attr.sample_period != *period) plan.notices.emplace_back("a clock's period is at least 10000 ns");
    return;
  }
  // Only here may samples state their period: with a fixed one, that makes software events sample every occurrence.
  attr.sample_type |= PERF_SAMPLE_PERIOD;
  if (!frequency && (attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT)) {
    attr.sample_period = 1;
    return;
  }
  const bool hurries = settings.short_threads && !plan.samples_whole_cpus && !settings.scope.is_system_wide();
  const auto wanted = frequency.value_or(hurries ? frequency_for_short_threads : default_frequency);
  if (hurries && !frequency) {
    plan.notices.push_back(
        fmt::format("sampling at {} Hz to catch short threads, which slows the program; with a "
                    "command and the privilege for -a, the usual rate would do",
                    wanted));
  }
  attr.freq = 1;
  attr.sample_freq = std::min(wanted, kernel::max_sample_rate());
  if (attr.sample_freq == wanted) return;
  plan.notices.push_back(
      fmt::format("sampling at {} Hz, the limit in kernel.perf_event_max_sample_rate", attr.sample_freq));
}

void make_trace(EventPlan& plan, const events::EncodedEvent& event, const std::string& filter,
                const EventChooser& chooser, const Settings& settings) {
  PlannedEvent& planned = plan.events.back();
  plan.trace = plan_trace(*chooser.machine().pmu(intel_pt_pmu), event, filter, settings, planned.attr);
  planned.filter = plan.trace->filter;
  planned.traces = true;
}

/// A decoder needs to know who ran when, on the one clock that the TSC can be converted to.
void fit_to_trace(EventPlan& plan) {
  plan.events[0].attr.context_switch = 1;
  for (auto& event : plan.events) {
    event.attr.use_clockid = 0;
    event.attr.clockid = 0;
  }
}

bool has_trace_event(const std::vector<ChosenGroup>& groups) {
  for (const auto& chosen : groups) {
    for (const auto& event : chosen.group.events) {
      if (event.encodings[0].pmu == intel_pt_pmu) return true;
    }
  }
  return false;
}

/// On a hybrid CPU a group is opened once for each kind of core, with the members that it has.
void add_group(EventPlan& plan, const ChosenGroup& chosen, const EventChooser& chooser, const Settings& settings) {
  const auto& members = chosen.group.events;
  const auto types = core_types_of(members);
  const bool reads_group = members[0].sample_read;
  for (const std::string& type : types) {
    if (reads_group && encoding_on(members[0], type) == nullptr) continue;
    const auto leader = plan.events.size();
    const auto cpus = type.empty() ? members[0].encodings[0].cpus : chooser.machine().pmu(type)->cpus;
    for (const auto& event : members) {
      const events::Encoding* encoding = encoding_on(event, type);
      if (encoding == nullptr) continue;
      auto attr = chooser.attr_for(event, *encoding);
      const bool traces = encoding->pmu == intel_pt_pmu;
      const bool samples = !traces && (!reads_group || &event == members.data());
      if (samples) set_rate(attr, event, settings, plan);
      if (reads_group) {
        attr.sample_type |= PERF_SAMPLE_READ;
        attr.read_format = PERF_FORMAT_GROUP;
      }
      plan.events.push_back({name_on(event, type, types.size() > 1), attr,
                             attr.type == PERF_TYPE_TRACEPOINT ? chosen.filter : "", cpus, leader});
      plan.events.back().tag = numeric_term(event, "tag", settings.programming.tag);
      plan.events.back().most_precise = event.most_precise && samples;
      plan.events.back().is_on_whole_cpu = plan.samples_whole_cpus;
      if (!traces) continue;
      if (plan.trace && &type == types.data())
        throw UsageError{"cannot record two Intel PT events", "a processor has only one trace"};
      make_trace(plan, event, chosen.filter, chooser, settings);
    }
  }
}

/// The stack at each switch away from a thread and at each waking, which only the kernel's side can sample; and last,
/// the event of the looks. Frame pointers would skip the caller of the C library, so some stack is always copied.
void add_wait_events(EventPlan& plan, EventChooser& chooser, const Settings& settings) {
  constexpr std::uint32_t enough_to_leave_libraries = 2048;
  const auto add = [&](std::string name, const perf_event_attr& attr) {
    plan.events.push_back({std::move(name), attr, "", {}, plan.events.size()});
    plan.events.back().serves_waits = true;
  };
  const bool has_tracepoints = chooser.may_sample_tracepoints();
  const char* const list = has_tracepoints ? "sched:sched_switch,sched:sched_waking" : "context-switches";
  for (const auto& group : chooser.may_see_kernel() ? chooser.resolve(list) : std::vector<events::EventGroup>{}) {
    const events::EncodedEvent& event = group.events[0];
    auto attr = chooser.attr_for(event, event.encodings[0]);
    attr.sample_type &= perfdata::trailer_fields | PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    // Each register costs the program time. A waker is in a system call, but a CPU may be lost at any instruction.
    const bool is_waking = event.name == "sched:sched_waking";
    attr.sample_regs_user = is_waking ? perfdata::registers_kept_by_calls : perfdata::general_registers;
    attr.sample_regs_intr = 0;
    attr.exclude_callchain_user = settings.call_graph.is_unasked;
    attr.sample_stack_user =
        std::max(settings.call_graph.is_implied ? 0 : attr.sample_stack_user, enough_to_leave_libraries);
    attr.sample_period = 1;
    add(event.name, attr);
    // A waking happens in the waker, which may be any program or an interrupt.
    plan.events.back().is_on_whole_cpu = is_waking && !settings.scope.is_system_wide();
  }
  add(std::string{perfdata::looks_event_name}, attr_of_looks(settings));
  // It only lends its id to samples that we write, so the threads need not carry it.
  plan.events.back().cpus = {kernel::online_cpus().front()};
  plan.events.back().is_on_whole_cpu = has_tracepoints && !settings.scope.is_system_wide();
  if (has_tracepoints) return;
  plan.ledger.add({"off-cpu-no-wakers",
                   "who ended a wait is known only for mutexes, joins and children, and the time spent waiting for a "
                   "CPU is placed only roughly{detail}",
                   "run as root, which sees every waking and the stack of every wait",
                   {.detail = chooser.may_see_kernel() ? "" : "; waits of under 3 ms may have no stack"}});
}

bool may_sample_whole_cpus() {
  const auto first_cpu = kernel::Target::whole_cpu(kernel::online_cpus().front());
  return kernel::EventFd::try_open(kernel::dummy_event_attr(), first_cpu).event.has_value();
}

void insert_tracker(EventPlan& plan, const Settings& settings) {
  auto attr = kernel::dummy_event_attr();
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.sample_id_all = 1;
  attr.use_clockid = settings.clock.has_value();
  attr.clockid = settings.clock.value_or(0);
  for (auto& event : plan.events) ++event.leader;
  const auto& name = !plan.programmed.empty() ? plan.programmed[0].sets[0].members[0].name : plan.events[0].name;
  plan.events.insert(plan.events.begin(), {.name = name, .attr = attr, .only_tracks = true});
}

void track_mappings_and_threads(perf_event_attr& attr) {
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
}

void track(perf_event_attr& attr, const Settings& settings) {
  track_mappings_and_threads(attr);
  // perf's unwinder reads a binary's tables through its data mappings.
  attr.mmap_data = settings.data_addresses || settings.call_graph.method == CallGraph::Method::stack_copy;
  attr.context_switch = settings.off_cpu || settings.switches;
  auto probe = kernel::dummy_event_attr();
  probe.build_id = 1;
  attr.build_id = kernel::EventFd::try_open(probe, kernel::Target::self()).event.has_value();
}

void settle_precisions(std::vector<PlannedEvent>& events, const Scope& scope) {
  for (std::size_t first = 0, end = 0; first < events.size(); first = end) {
    std::vector<GroupMember> group;
    for (; end < events.size() && events[end].leader == first; ++end)
      group.push_back({&events[end].attr, events[end].most_precise});
    if (std::ranges::none_of(group, &GroupMember::most_precise)) continue;
    const PlannedEvent& leader = events[first];
    const int cpu = (leader.cpus.empty() ? kernel::online_cpus() : leader.cpus).front();
    settle_precision(group, kernel::Target::thread(scope.is_system_wide() || leader.is_on_whole_cpu ? -1 : 0, cpu));
  }
}

}  // namespace

void copy_tracking(const perf_event_attr& tracker, perf_event_attr& attr) {
  track_mappings_and_threads(attr);
  attr.mmap_data = tracker.mmap_data;
  attr.context_switch = tracker.context_switch;
  attr.build_id = tracker.build_id;
}

EventPlan plan_events(const Settings& settings) {
  EventPlan plan;
  EventChooser chooser{settings, plan};
  const auto groups = chooser.choose();
  if (settings.trace.snapshots && !has_trace_event(groups)) {
    throw UsageError{"--snapshot needs an Intel PT event", "", "add -e intel_pt//u"};
  }
  if (needs_programming(settings, groups)) {
    if (has_trace_event(groups))
      throw UsageError{"Intel PT cannot be used with programmed periods, companions or sets", ""};
    if (settings.interrupt_registers != 0)
      throw UsageError{"--intr-regs cannot be used with programmed periods, companions or sets", "", "use --user-regs"};
    plan.programmed = plan_programmed(settings, groups, chooser);
  } else {
    plan.samples_whole_cpus =
        settings.short_threads && settings.scope.launches() && !has_trace_event(groups) && may_sample_whole_cpus();
    for (const auto& group : groups) add_group(plan, group, chooser, settings);
  }
  if (settings.off_cpu) add_wait_events(plan, chooser, settings);
  chooser.finish();

  const bool has_several =
      !plan.programmed.empty() || plan.trace || plan.events.size() > 1 || settings.off_cpu || settings.switches;
  const bool may_pause = settings.starts_paused() || !settings.control.empty() || settings.scope.is_system_wide();
  // The kernel counts losses by event, and lost switches must not pass for lost samples.
  const bool tracks_apart =
      may_pause || settings.off_cpu || settings.switches || plan.samples_whole_cpus || !settings.scope.cpus.empty();
  if (!plan.programmed.empty() || plan.trace || tracks_apart || !plan.events[0].cpus.empty())
    insert_tracker(plan, settings);
  track(plan.events[0].attr, settings);
  if (plan.trace) fit_to_trace(plan);

  const std::uint64_t read_format = PERF_FORMAT_ID | (kernel::can_read_lost() ? PERF_FORMAT_LOST : 0);
  for (std::size_t index = 0; index < plan.events.size(); ++index) {
    auto& event = plan.events[index];
    const bool leads = event.leader == index;
    if (has_several) event.attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
    event.attr.read_format |= read_format;
    event.attr.disabled = leads;
    if (event.is_on_whole_cpu && event.serves_waits) event.attr.disabled = settings.starts_paused();
    if (event.is_on_whole_cpu) continue;
    event.attr.inherit = settings.scope.follow_children && !settings.scope.is_system_wide();
    event.attr.enable_on_exec = leads && settings.scope.launches() && (event.only_tracks || !settings.starts_paused());
  }
  settle_precisions(plan.events, settings.scope);
  return plan;
}

}  // namespace hodo::recorder
