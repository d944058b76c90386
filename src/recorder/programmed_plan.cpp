#include "recorder/programmed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "kernel/event_traits.hpp"
#include "recorder/precision.hpp"

namespace hodo::recorder {
namespace {

struct ChosenCompanion {
  events::EncodedEvent event;
  bool cumulative = false;
};

/// Collects the sets for one kind of core, and the events that their names stand for.
class SetBuilder {
 public:
  SetBuilder(const Settings& settings, const EventChooser& chooser, std::span<const ChosenCompanion> companions,
             std::string core_type, bool has_several_types)
      : settings_{settings},
        chooser_{chooser},
        core_type_{std::move(core_type)},
        has_several_types_{has_several_types} {
    for (const auto& [event, cumulative] : companions) {
      if (has(event)) companions_.push_back({remember(event, ""), cumulative});
    }
  }

  /// In a group with :S the leader samples and the others are its companions.
  void add(const ChosenGroup& chosen) {
    sets_.resize(std::max(sets_.size(), chosen.set + 1));
    auto& set = sets_[chosen.set];
    const auto& members = chosen.group.events;
    if (members[0].sample_read && !has(members[0])) return;
    for (const auto& event : members) {
      if (!has(event)) continue;
      const auto name = remember(event, chosen.filter);
      if (members[0].sample_read && &event != members.data()) {
        set.counters.back().companions.push_back({name});
        continue;
      }
      set.counters.push_back(counter_for(event, name));
      if (const auto timeout = timeout_for(event)) set.timeout = *timeout;
    }
  }

  /// A set that had no counter of this kind of core would run on the other kinds too, and be sampled twice there.
  [[nodiscard]] bool has_every_set() const {
    const auto is_particular = [this](const SamplingCounter& counter) {
      return particular_.contains(counter.event) ||
             std::ranges::any_of(counter.companions,
                                 [this](const Companion& one) { return particular_.contains(one.event); });
    };
    return !has_several_types_ || std::ranges::all_of(sets_, [&](const SamplingSet& set) {
      return std::ranges::any_of(set.counters, is_particular);
    });
  }

  [[nodiscard]] sampling::ThreadPlan finish() const {
    auto plan = sampling::make_plan(sets_, [this](const std::string& name) { return members_.at(name); });
    for (auto& set : plan.sets) settle_set_precision(set);
    return plan;
  }

 private:
  [[nodiscard]] bool has(const events::EncodedEvent& event) const { return encoding_on(event, core_type_) != nullptr; }

  /// Some precisions have a least period, and some need round ones, so the trial has the worst that will be set.
  void settle_set_precision(sampling::PlannedSet& set) const {
    std::vector<GroupMember> group;
    for (auto& member : set.members)
      group.push_back({&member.attr, member.attr.sample_period != 0 && most_precise_.contains(member.name)});
    for (const auto& counter : set.counters) {
      const sampling::Periods& periods = counter.periods;
      set.members[counter.member].attr.sample_period =
          std::min({periods.first, periods.steady, periods.after_hand_over}) | (periods.random_mask & 15);
    }
    settle_precision(group, kernel::Target::self());
    for (const auto& counter : set.counters) set.members[counter.member].attr.sample_period = counter.periods.first;
  }

  std::string remember(const events::EncodedEvent& event, const std::string& filter) {
    const auto failure = fmt::format("cannot program '{}'", event.name);
    const events::Encoding& encoding = *encoding_on(event, core_type_);
    const auto attr = chooser_.attr_for(event, encoding);
    auto name = name_on(event, core_type_, has_several_types_);
    if (encoding.hybrid) particular_.insert(name);
    if (event.most_precise) most_precise_.insert(name);
    const sampling::Member member{name, attr, attr.type == PERF_TYPE_TRACEPOINT ? filter : ""};
    const auto& known = members_.try_emplace(name, member).first->second;
    if (as_text(bytes_of(known.attr)) != as_text(bytes_of(attr)) || known.filter != member.filter) {
      throw UsageError{failure, "two different events have this name", "tell them apart with name="};
    }
    return name;
  }

  [[nodiscard]] std::uint64_t period_for(const events::EncodedEvent& event) const {
    if (const auto period = event.period || event.frequency ? event.period : settings_.period) return *period;
    const auto frequency = event.frequency ? event.frequency : settings_.frequency;
    if (kernel::is_clock(event.encodings[0].attr)) {
      return frequency == 0U ? 0 : 1'000'000'000 / frequency.value_or(default_frequency);
    }
    if (!frequency && event.kind == events::EventKind::hardware) return event.default_period.value_or(1'000'003);
    throw UsageError{fmt::format("cannot program '{}'", event.name),
                     "it needs a period, since a frequency leaves the period to the kernel", "give one with -c"};
  }

  [[nodiscard]] SamplingCounter counter_for(const events::EncodedEvent& event, const std::string& name) const {
    const auto& defaults = settings_.programming;
    const auto positive = [&](std::string_view term, std::optional<std::uint64_t> otherwise) {
      const auto value = numeric_term(event, term, otherwise);
      if (value != 0U) return value.value_or(0);
      throw UsageError{fmt::format("cannot sample '{}'", event.name), fmt::format("its {} is zero", term),
                       "give at least 1, or leave it out"};
    };
    return {.event = name,
            .period = period_for(event),
            .first_period = positive("first-period", defaults.first_period),
            .long_period = positive("long-period", defaults.long_period),
            .random_mask = numeric_term(event, "jitter", defaults.jitter).value_or(0),
            .seed = numeric_term(event, "seed", defaults.seed).value_or(0),
            .tag = numeric_term(event, "tag", defaults.tag).value_or(0),
            .switch_after = positive("switch-after", defaults.switch_after),
            .companions = companions_};
  }

  [[nodiscard]] std::optional<std::chrono::nanoseconds> timeout_for(const events::EncodedEvent& event) const {
    const auto own = event.caller_terms.find("switch-timeout");
    const bool has_own = own != event.caller_terms.end();
    const auto timeout =
        has_own ? parse_duration(own->second, std::chrono::milliseconds{1}) : settings_.programming.switch_timeout;
    if (timeout ? timeout->count() > 0 : !has_own) return timeout;
    throw UsageError{fmt::format("cannot sample '{}'", event.name), "its switch-timeout is zero or no duration",
                     "give one such as 10ms"};
  }

  const Settings& settings_;
  const EventChooser& chooser_;
  std::string core_type_;
  bool has_several_types_;
  std::set<std::string> particular_;  ///< The events that only this kind of core counts.
  std::set<std::string> most_precise_;
  std::vector<Companion> companions_;
  std::vector<SamplingSet> sets_;
  std::map<std::string, sampling::Member> members_;
};

bool has_programming_term(const events::EncodedEvent& event) {
  const auto terms = {"first-period", "long-period", "jitter", "switch-after", "switch-timeout"};
  return std::any_of(terms.begin(), terms.end(), [&](const char* term) { return event.caller_terms.contains(term); });
}

}  // namespace

bool needs_programming(const Settings& settings, const std::vector<ChosenGroup>& groups) {
  const auto& wanted = settings.programming;
  if (wanted.first_period || wanted.long_period || wanted.jitter || wanted.switch_after || wanted.switch_timeout ||
      !wanted.companions.empty()) {
    return true;
  }
  return std::any_of(groups.begin(), groups.end(), [&](const ChosenGroup& chosen) {
    const auto& members = chosen.group.events;
    // Before Linux 6.12 an inherited event cannot read its group, and older readers misread one that does.
    const bool reads_inherited = members[0].sample_read && !settings.scope.is_system_wide();
    return chosen.set != 0 || reads_inherited || std::any_of(members.begin(), members.end(), has_programming_term);
  });
}

std::vector<sampling::ThreadPlan> plan_programmed(const Settings& settings, const std::vector<ChosenGroup>& groups,
                                                  EventChooser& chooser) {
  if (settings.scope.is_system_wide() || !settings.scope.cpus.empty()) {
    throw UsageError{"cannot use programmed periods, companions or sets with -a or -C", "they are kept for each thread",
                     "launch a command, or attach with -p or -t"};
  }
  if (settings.programming.batch == 0) throw UsageError{"cannot sample", "the batch is zero", "give at least 1"};
  std::vector<events::EncodedEvent> all;
  std::vector<ChosenCompanion> companions;
  for (const auto& chosen : groups) all.insert(all.end(), chosen.group.events.begin(), chosen.group.events.end());
  for (const auto& [list, cumulative] : settings.programming.companions) {
    for (const auto& group : chooser.resolve(list)) {
      for (const auto& event : group.events) companions.push_back({all.emplace_back(event), cumulative});
    }
  }
  const auto types = core_types_of(all);
  std::vector<sampling::ThreadPlan> plans;
  for (const std::string& type : types) {
    SetBuilder builder{settings, chooser, companions, type, types.size() > 1};
    for (const auto& group : groups) builder.add(group);
    if (builder.has_every_set()) plans.push_back(builder.finish());
  }
  if (plans.empty()) {
    throw UsageError{"cannot use these sets on a hybrid CPU", "no kind of core has a hardware event in each of them",
                     "add --companion cycles, or name one kind of core, as in cpu_core/cycles/"};
  }
  return plans;
}

}  // namespace hodo::recorder
