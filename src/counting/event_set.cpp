#include "counting/event_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "events/tables.hpp"

namespace hodo::counting {
namespace {

using events::EventKind;

Resource resource_of(const events::EncodedEvent& event) {
  if (event.scope != events::Scope::task) return Resource::socket;
  if (event.kind == EventKind::breakpoint) return Resource::breakpoint;
  return event.kind == EventKind::hardware ? Resource::core : Resource::none;
}

SetEvent set_event_of(const events::EncodedEvent& event) {
  SetEvent result{.name = event.name,
                  .unit = event.unit,
                  .scale = event.scale,
                  .kind = event.kind,
                  .unavailable = event.unsupported,
                  .modes_chosen = event.explicit_privilege,
                  .hardware_id = event.hardware_id,
                  .gauge = event.gauge};
  for (const events::Encoding& encoding : event.encodings) {
    Source& source = result.sources.emplace_back(Source{encoding.pmu, encoding.attr, resource_of(event), encoding.cpus,
                                                        encoding.counters.topdown, encoding.counters.taken_alone});
    source.attr.precise_ip = 0;  // It is for sampling, and a PMU that lacks it would refuse to count.
    if (source.resource == Resource::core && !encoding.hybrid) source.cpus.clear();
  }
  return result;
}

void add_metric(EventSet& set, metrics::Metric metric, std::string group, std::size_t first_event) {
  std::vector<std::size_t> operands;
  for (const std::string& name : metric.operands()) {
    const auto found = std::find_if(set.events.begin() + static_cast<std::ptrdiff_t>(first_event), set.events.end(),
                                    [&](const SetEvent& event) { return event.name == name; });
    if (found != set.events.end()) operands.push_back(static_cast<std::size_t>(found - set.events.begin()));
  }
  set.metrics.push_back({std::move(metric), std::move(group), std::move(operands)});
}

void add_metric_group(EventSet& set, const metrics::Group& group) {
  const std::size_t part = set.events.empty() ? 1 : std::ranges::max(set.events, {}, &SetEvent::part).part + 1;
  // Two files may have one name, and results tell groups apart by name.
  const bool taken =
      std::any_of(set.events.begin(), set.events.end(), [&](auto& one) { return one.group == group.name; });
  const std::string name = taken ? group.name + "#" + std::to_string(part) : group.name;
  const std::size_t first_event = set.events.size();
  for (const events::EncodedEvent& event : group.events) {
    set.events.push_back(set_event_of(event));
    set.events.back().group = name;
    set.events.back().part = part;
  }
  for (const metrics::Metric& metric : group.metrics) add_metric(set, metric, name, first_event);
  set.ledger.merge(group.ledger);
}

metrics::Group group_of_sum(const events::EncodedEvent& sum) {
  metrics::Group group{.name = sum.name, .events = sum.summands};
  std::string formula = "0";
  for (events::EncodedEvent& event : group.events)
    formula += fmt::format("+({})*({})", std::exchange(event.scale, 1), metrics::Formula::variable(event.name).text());
  group.metrics.push_back({.name = sum.name, .formula = metrics::Formula::parse(formula)});
  return group;
}

/// Sums are left in `sums`, to follow all the listed events.
void add_list(EventSet& set, const events::Resolver& resolver, std::string_view list,
              std::vector<metrics::Group>& sums) {
  for (const events::EventGroup& group : resolver.resolve_list(list)) {
    const std::size_t group_id = set.events.size();
    for (const events::EncodedEvent& event : group.events) {
      if (!event.summands.empty()) {
        sums.push_back(group_of_sum(event));
        continue;
      }
      set.events.push_back(set_event_of(event));
      if (group.braced && !group.weak) set.events.back().written_group = group_id;
    }
  }
}

/// It has no operands of its own, which the planner would have to keep together.
void add_arithmetic_intensity(EventSet& set) {
  const auto rate =
      std::ranges::find_if(set.metrics, [](const SetMetric& one) { return one.metric.unit == "GFLOP/s"; });
  const auto bandwidth = std::ranges::find_if(set.metrics, [](const SetMetric& one) {
    return one.metric.name == "Memory bandwidth" && one.metric.unit == "GB/s";
  });
  if (rate == set.metrics.end() || bandwidth == set.metrics.end()) return;
  const auto formula = fmt::format("({})/({})", rate->metric.formula.text(), bandwidth->metric.formula.text());
  set.metrics.push_back(
      {{.name = "Arithmetic intensity", .unit = "FLOP/B", .formula = metrics::Formula::parse(formula)}});
}

struct GenericId {
  std::uint32_t type;
  std::uint32_t config;
};

struct UsualRatio {
  std::string_view name;
  std::string_view unit;
  std::string_view formula;
  GenericId a;
  GenericId b;
};

constexpr GenericId task_clock_id{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK};
constexpr GenericId cpu_clock_id{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};
constexpr GenericId hardware_id(std::uint32_t config) { return {PERF_TYPE_HARDWARE, config}; }

constexpr std::array<UsualRatio, 6> usual_ratios{{
    {"CPUs utilized", "", "a / 1e9 / time", task_clock_id, task_clock_id},
    {"CPUs utilized", "", "a / 1e9 / time", cpu_clock_id, cpu_clock_id},
    {"Clock rate", "GHz", "a / b", hardware_id(PERF_COUNT_HW_CPU_CYCLES), task_clock_id},
    {"IPC", "", "a / b", hardware_id(PERF_COUNT_HW_INSTRUCTIONS), hardware_id(PERF_COUNT_HW_CPU_CYCLES)},
    {"Branches mispredicted", "%", "100 * a / b", hardware_id(PERF_COUNT_HW_BRANCH_MISSES),
     hardware_id(PERF_COUNT_HW_BRANCH_INSTRUCTIONS)},
    {"Cache references missed", "%", "100 * a / b", hardware_id(PERF_COUNT_HW_CACHE_MISSES),
     hardware_id(PERF_COUNT_HW_CACHE_REFERENCES)},
}};

/// The first such event; with `like`, only one that covers the same modes and core types.
const SetEvent* find_generic(const EventSet& set, GenericId id, const SetEvent* like) {
  const auto found = std::find_if(set.events.begin(), set.events.end(), [&](const SetEvent& event) {
    if (event.sources.empty()) return false;
    const perf_event_attr& attr = event.sources[0].attr;
    if (id.type == PERF_TYPE_HARDWARE ? event.hardware_id != id.config
                                      : attr.type != id.type || attr.config != id.config)
      return false;
    if (like == nullptr) return true;
    const perf_event_attr& other = like->sources[0].attr;
    return attr.exclude_user == other.exclude_user && attr.exclude_kernel == other.exclude_kernel &&
           (id.type == PERF_TYPE_SOFTWARE
                ? like->sources.size() == set.core_types
                : event.sources.size() == like->sources.size() && event.sources[0].pmu == like->sources[0].pmu);
  });
  return found == set.events.end() ? nullptr : &*found;
}

void add_usual_ratios(EventSet& set) {
  for (const UsualRatio& ratio : usual_ratios) {
    const SetEvent* a = find_generic(set, ratio.a, nullptr);
    const SetEvent* b = a == nullptr || ratio.a.type == PERF_TYPE_SOFTWARE ? a : find_generic(set, ratio.b, a);
    if (b == nullptr || (!set.metrics.empty() && set.metrics.back().metric.name == ratio.name)) continue;
    const auto formula = metrics::Formula::parse(ratio.formula).bind([&](std::string_view variable) {
      return metrics::Formula::variable(variable == "a" ? a->name : variable == "b" ? b->name : std::string{variable});
    });
    add_metric(set,
               {.name = std::string{ratio.name},
                .unit = std::string{ratio.unit},
                .formula = formula,
                .is_share = ratio.unit == "%"},
               "", 0);
  }
}

std::string summary_events(const events::Machine& machine, Ledger& ledger) {
  std::string software = "task-clock,context-switches,cpu-migrations,page-faults";
  if (!machine.core_pmus().empty()) return software + ",cycles,instructions,branches,branch-misses";
  ledger.add({"no-pmu", "this machine has no hardware PMU, so only software events are counted",
              "'hodo doctor' says what it can measure"});
  return software;
}

}  // namespace

Source slots_leader_for(Source metric) {
  constexpr std::uint64_t slots_config = 0x400;
  metric.attr.config = slots_config;
  metric.role = events::TopdownRole::slots;
  return metric;
}

void add_free_topdown(EventSet& set, const events::Resolver& resolver) {
  const events::Machine& machine = resolver.machine();
  if (!machine.has_topdown_register() || !resolver.tables().cores().front().is_in("icelake")) return;
  metrics::Group group = metrics::load_group("topdown", resolver);
  std::erase_if(group.events, [&](const events::EncodedEvent& event) {
    return event.encodings.size() != 1 || event.encodings[0].pmu != machine.core_pmus().front()->name;
  });
  const auto is_kept = [&](const std::string& name) {
    return std::ranges::count(group.events, name, &events::EncodedEvent::name) != 0;
  };
  std::erase_if(group.metrics,
                [&](const metrics::Metric& metric) { return !std::ranges::all_of(metric.operands(), is_kept); });
  group.ledger = {};
  add_metric_group(set, group);
}

EventSet make_event_set(const events::Resolver& resolver, const std::vector<std::string>& lists,
                        const std::vector<std::string>& groups) {
  EventSet set;
  std::vector<metrics::Group> sums;
  if (lists.empty() && groups.empty()) add_list(set, resolver, summary_events(resolver.machine(), set.ledger), sums);
  for (const std::string& list : lists) add_list(set, resolver, list, sums);
  const auto is_hardware = [](const SetEvent& event) { return event.kind == EventKind::hardware; };
  if (!groups.empty() || !sums.empty() || std::any_of(set.events.begin(), set.events.end(), is_hardware)) {
    set.core_types = std::max<std::size_t>(resolver.machine().core_pmus().size(), 1);
  }
  add_usual_ratios(set);
  for (const metrics::Group& sum : sums) add_metric_group(set, sum);
  for (const std::string& name : groups) add_metric_group(set, metrics::load_group(name, resolver));
  add_arithmetic_intensity(set);
  set.ledger.merge(resolver.ledger());
  return set;
}

}  // namespace hodo::counting
