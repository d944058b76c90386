#include "metrics/definition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "events/cpu_pattern.hpp"
#include "metrics/machine_constants.hpp"

namespace hodo::metrics {
namespace {

using events::EncodedEvent;

/// Well above what a group file may declare, and what all of Intel's metrics for a CPU need.
constexpr std::size_t max_resolved_events = 2'000;

/// Sets an event's variable apart from `time`, which a file may also use as the name of a counter.
constexpr char event_mark = '$';

bool counts_on(const EncodedEvent& event, std::string_view pmu) {
  return std::any_of(event.encodings.begin(), event.encodings.end(),
                     [&](auto& encoding) { return encoding.pmu == pmu; });
}

bool is_on_hybrid_cores(const EncodedEvent& event) {
  return !event.encodings.empty() && event.encodings.front().hybrid;
}

class GroupResolver {
 public:
  GroupResolver(const GroupDefinition& definition, const events::Resolver& resolver)
      : definition_{definition}, resolver_{resolver} {
    for (const auto& event : definition.events) declared_.emplace(event.variable, &event);
  }

  Group run(bool keep_unused_events) && {
    group_ = {definition_.name, definition_.summary, definition_.explanation, {}, {}, definition_.ledger};
    std::set<std::string> named;
    std::set<std::string> needed;
    for (auto metric : definition_.metrics) {
      for (auto& variable : metric.formula.variables()) named.insert(std::move(variable));
      metric.formula = metric.formula.bind([this](std::string_view variable) { return bind_unless_event(variable); });
      for (auto& variable : metric.formula.variables()) needed.insert(std::move(variable));
      group_.metrics.push_back(std::move(metric));
    }
    for (const auto& event : definition_.events) {
      if (keep_unused_events && (needed.contains(event_mark + event.variable) || !named.contains(event.variable)))
        include(event);
    }
    for (auto& metric : group_.metrics) {
      metric.formula = metric.formula.bind([this](std::string_view variable) {
        if (!variable.starts_with(event_mark)) return Formula::variable(std::string{variable});
        return Formula::variable(include(*declared_.at(variable.substr(1))).name);
      });
    }
    add_slots_leader();
    keep_common_core_types();
    group_.ledger.merge(resolver_.ledger());
    return std::move(group_);
  }

 private:
  /// One bad event must not cost the others, so it only makes its own metrics unavailable.
  EncodedEvent resolve_leniently(const std::string& text) {
    try {
      return resolver_.resolve(text);
    } catch (const UsageError& error) {
      group_.ledger.add({"group-event-unknown",
                         "in the group '{subject}': {detail}",
                         error.remedy(),
                         {.subject = group_.name, .detail = error.what()}});
      return {.name = text, .kind = events::EventKind::hardware, .unsupported = error.what()};
    }
  }

  const EncodedEvent& include(const EventDefinition& wanted) {
    const auto [entry, is_new] = included_.try_emplace(&wanted, group_.events.size());
    if (is_new) {
      if (group_.events.size() == max_resolved_events) {
        throw Error{fmt::format("cannot use the group '{}'", group_.name),
                    fmt::format("its metrics need more than the limit of {} events", with_commas(max_resolved_events)),
                    "choose fewer metrics"};
      }
      auto event = resolve_leniently(wanted.text);
      if (event.name == wanted.text) event.name = wanted.name;
      while (!names_.insert(event.name).second) event.name += ":" + wanted.variable;
      group_.events.push_back(std::move(event));
    }
    return group_.events[entry->second];
  }

  [[nodiscard]] bool has_event(std::string text) const {
    std::ranges::replace(text, '@', '/');
    try {
      return resolver_.resolve(text).is_supported();
    } catch (const UsageError&) {
      return false;
    }
  }

  Formula bind_unless_event(std::string_view variable) {
    constexpr std::string_view source_count = "#source_count ";
    if (declared_.contains(variable)) return Formula::variable(fmt::format("{}{}", event_mark, variable));
    if (auto constant = bind_constant(variable, resolver_, definition_.core_pmu)) return std::move(*constant);
    const auto operand = variable.substr(variable.find(' ') + 1);
    if (variable.starts_with("#has_event ")) return Formula::number(has_event(std::string{operand}) ? 1 : 0);
    if (variable.starts_with("#strcmp_cpuid_str "))
      return Formula::number(events::matches_cpu(operand, resolver_.machine().cpu_id()) ? 1 : 0);
    if (variable.starts_with(source_count)) {
      const auto found = declared_.find(operand);
      const auto units = found == declared_.end() ? 0 : include(*found->second).encodings.size();
      return units > 0 ? Formula::number(static_cast<double>(units)) : Formula::variable("#the number of uncore units");
    }
    return Formula::variable(variable.starts_with('#') ? std::string{variable} : fmt::format("#'{}'", variable));
  }

  void add_slots_leader() {
    const auto any_is = [this](events::TopdownRole role) {
      return std::any_of(group_.events.begin(), group_.events.end(), [role](const EncodedEvent& event) {
        return !event.encodings.empty() && event.encodings.front().counters.topdown == role;
      });
    };
    if (any_is(events::TopdownRole::metric) && !any_is(events::TopdownRole::slots) &&
        names_.insert("TOPDOWN.SLOTS").second) {
      group_.events.insert(group_.events.begin(), resolve_leniently("TOPDOWN.SLOTS"));
    }
  }

  /// A quotient of counts from different core types would mean nothing.
  void keep_common_core_types() {
    if (std::none_of(group_.events.begin(), group_.events.end(), is_on_hybrid_cores)) return;
    std::set<std::string> common;
    for (const auto* core : resolver_.machine().core_pmus()) {
      if (!definition_.core_pmu.empty() && core->name != definition_.core_pmu) continue;
      const auto covers = [&](const EncodedEvent& event) {
        return !is_on_hybrid_cores(event) || counts_on(event, core->name);
      };
      if (std::all_of(group_.events.begin(), group_.events.end(), covers)) common.insert(core->name);
    }
    // With no type in common, the author has chosen the core types event by event.
    if (common.empty() || common.size() == resolver_.machine().core_pmus().size()) return;
    for (auto& event : group_.events) {
      std::erase_if(event.encodings, [&](auto& encoding) { return encoding.hybrid && !common.contains(encoding.pmu); });
    }
    group_.ledger.add({"one-core-type",
                       "the group '{subject}' counts only while on {detail}; the other cores lack its events",
                       "pin the program to those cores",
                       {.subject = group_.name, .detail = *common.begin()}});
  }

  const GroupDefinition& definition_;
  const events::Resolver& resolver_;
  std::map<std::string_view, const EventDefinition*> declared_;
  std::map<const EventDefinition*, std::size_t> included_;
  std::set<std::string> names_{std::string{time_variable}, std::string{calls_variable}, std::string{items_variable}};
  Group group_;
};

}  // namespace

Group resolve_group(const GroupDefinition& definition, const events::Resolver& resolver, bool keep_unused_events) {
  if (definition.requires_no_smt && resolver.machine().topology().threads_per_core > 1) {
    throw Error{fmt::format("cannot use the group '{}'", definition.name),
                "it is marked REQUIRE_NOHT, and this machine runs several threads on each core",
                "write 'off' to /sys/devices/system/cpu/smt/control, or choose another group"};
  }
  return GroupResolver{definition, resolver}.run(keep_unused_events);
}

Group resolve_for_each_core_type(std::span<const GroupDefinition> definitions, const events::Resolver& resolver,
                                 bool keep_unused_events) {
  Group all = resolve_group(definitions.front(), resolver, keep_unused_events);
  if (definitions.size() == 1 || std::ranges::none_of(all.events, is_on_hybrid_cores)) return all;
  all = {all.name, all.summary};
  for (const GroupDefinition& definition : definitions) {
    const std::string& pmu = definition.core_pmu;
    Group part = resolve_group(definition, resolver, keep_unused_events);
    std::map<std::string, std::string, std::less<>> new_names;
    for (auto& event : part.events) {
      const bool is_shared = event.kind != events::EventKind::hardware || event.name.starts_with(pmu + "/");
      std::string& new_name = new_names[event.name];
      event.name = new_name = is_shared ? event.name : fmt::format("{}/{}/", pmu, event.name);
      if (std::ranges::count(all.events, event.name, &EncodedEvent::name) == 0) all.events.push_back(std::move(event));
    }
    for (auto& metric : part.metrics) {
      metric.name += fmt::format(" ({})", pmu);
      metric.formula = metric.formula.bind([&](std::string_view name) {
        const auto found = new_names.find(name);
        return Formula::variable(found != new_names.end() ? found->second : std::string{name});
      });
      all.metrics.push_back(std::move(metric));
    }
    if (!part.explanation.empty())
      all.explanation += fmt::format("{}{}: {}", all.explanation.empty() ? "" : "\n\n", pmu, part.explanation);
    for (const Finding& finding : part.ledger.findings()) {
      if (finding.code != "one-core-type") all.ledger.add(finding);
    }
  }
  return all;
}

}  // namespace hodo::metrics
