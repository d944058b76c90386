#include "counting/shortfalls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace hodo::counting {
namespace {

/// Warnings that differ only in the event they name become one.
class Shortfalls {
 public:
  void add(const std::string& name, std::string code, std::string predicate, std::string remedy) {
    auto& names = names_[{std::move(code), std::move(predicate), std::move(remedy)}];
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }

  void write_to(Ledger& ledger) const {
    constexpr std::size_t most_named = 6;
    for (const auto& [key, names] : names_) {
      const auto& [code, predicate, remedy] = key;
      const auto shown = std::span{names}.first(std::min(names.size(), most_named));
      const auto more = names.size() > most_named ? fmt::format(" and {} more", names.size() - most_named) : "";
      ledger.add({code,
                  Finding::quoted,
                  remedy,
                  {.subject = fmt::format("{}", fmt::join(names, ", ")),
                   .detail = fmt::format("'{}'{} {}", fmt::join(shown, "', '"), more, predicate)}});
    }
  }

 private:
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> names_;
};

std::string braces_round(const EventSet& set, const SetEvent& member) {
  std::vector<std::string_view> names;
  for (const SetEvent& event : set.events) {
    if (event.written_group == member.written_group) names.push_back(event.name);
  }
  return fmt::format("{{{}}}", fmt::join(names, ","));
}

void note_unscheduled(Shortfalls& found, const EventSet& set, const SetEvent& event, const PlannedGroup& group) {
  constexpr std::string_view watchdog = "'sudo sysctl kernel.nmi_watchdog=0' frees a counter";
  const auto add = [&](const std::string& cause, std::string remedy) {
    found.add(event.name, "event-not-scheduled", "never got a counter: " + cause, std::move(remedy));
  };
  if (group.turn.value_or(0) != 0 || group.shares_counters) {
    add("the run ended before its turn", "measure for longer, or fewer events");
  } else if (set.core_types > event.sources.size() && event.sources[0].resource == Resource::core) {
    add("the program never ran on that core type", "choose its CPUs with --pin");
  } else if (event.written_group) {
    add(fmt::format("the group {} needs more counters than are free", braces_round(set, event)),
        fmt::format("leave out the braces; {}", watchdog));
  } else {
    add("a watchdog or another user holds the counters", std::string{watchdog});
  }
}

void note_count(Shortfalls& found, const EventSet& set, const SetEvent& event, const results::Count& count,
                const kernel::OpenFailure* failure) {
  if (failure != nullptr && count.has_value()) {
    found.add(event.name, "partly-counted", "could not be counted everywhere: " + failure->cause, failure->remedy);
  } else if (failure != nullptr && count.status == results::Status::not_scheduled) {
    const auto where = event.written_group ? " in " + braces_round(set, event) : "";
    found.add(event.name, "event-not-scheduled", fmt::format("got no counter{}: {}", where, failure->cause),
              failure->remedy);
  } else if (count.status == results::Status::unsupported) {
    const bool lacks_privilege = failure != nullptr && failure->kind == kernel::FailureKind::paranoid;
    const auto where = set.has_regions_too && lacks_privilege ? " for the whole command" : "";
    found.add(event.name, "event-unsupported", fmt::format("cannot be counted{}: {}", where, count.reason),
              failure != nullptr ? failure->remedy : "'hodo doctor' says what this machine can measure");
  }
  if (count.status == results::Status::estimated) {
    found.add(event.name, "counts-estimated", "had a counter for part of the time only, so the values are estimates",
              "count fewer events in one run for exact values");
  }
  if (count.user_only) {
    found.add(event.name, "user-mode-only", "counted in user mode only, for want of privilege",
              "to include the kernel, run 'sudo sysctl kernel.perf_event_paranoid=1'");
  }
}

}  // namespace

void note_shortfalls(Ledger& ledger, const EventSet& set, const Plan& plan, const std::vector<SlotOutcome>& outcomes,
                     const results::Values& totals) {
  Shortfalls found;
  for (std::size_t index = 0; index < set.events.size(); ++index) {
    if (set.events[index].is_left_to_regions) continue;
    const SlotList& slots = plan.event_slots[index];
    const auto failed =
        std::find_if(slots.begin(), slots.end(), [&](auto slot) { return outcomes[slot].failure.has_value(); });
    const results::Count& count = totals.counts[index];
    note_count(found, set, set.events[index], count, failed == slots.end() ? nullptr : &*outcomes[*failed].failure);
    if (failed == slots.end() && count.status == results::Status::not_scheduled && outcomes[slots.front()].opened) {
      note_unscheduled(found, set, set.events[index], plan.groups[plan.slots[slots.front()].group]);
    }
  }
  for (const results::MetricValue& metric : totals.metrics) {
    if (!metric.out_of_range) continue;
    found.add(metric.name, "metric-out-of-range", "came out at an impossible value",
              "count fewer events in one run, or for longer; check the formula");
  }
  found.write_to(ledger);
}

}  // namespace hodo::counting
