#include "recorder/programmed_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "kernel/event_traits.hpp"

namespace hodo::recorder {
namespace {

/// Collects the sets, and the events that their names stand for.
class SetBuilder {
 public:
  SetBuilder(const Settings& settings, EventChooser& chooser) : settings_{settings}, chooser_{chooser} {
    for (const auto& [list, cumulative] : settings.programming.companions) {
      for (const auto& group : chooser.resolve(list)) {
        for (const auto& event : group.events) companions_.push_back({remember(event, ""), cumulative});
      }
    }
  }

  /// In a group with :S the leader samples and the others are its companions.
  void add(const ChosenGroup& chosen) {
    sets_.resize(std::max(sets_.size(), chosen.set + 1));
    auto& set = sets_[chosen.set];
    const auto& members = chosen.group.events;
    for (const auto& event : members) {
      const auto name = remember(event, chosen.filter);
      if (members[0].sample_read && &event != members.data()) {
        set.counters.back().companions.push_back({name});
        continue;
      }
      set.counters.push_back(counter_for(event));
      if (const auto timeout = timeout_for(event)) set.timeout = *timeout;
    }
  }

  [[nodiscard]] sampling::ThreadPlan finish() const {
    return sampling::make_plan(sets_, [this](const std::string& name) { return members_.at(name); });
  }

 private:
  std::string remember(const events::EncodedEvent& event, const std::string& filter) {
    const auto failure = fmt::format("cannot program '{}'", event.name);
    if (event.encodings.size() > 1) {
      throw UsageError{
          failure, "it is a different counter on each kind of core",
          fmt::format("name one kind, as in {}/cycles/, and pin the program there", event.encodings[0].pmu)};
    }
    const auto attr = chooser_.attr_for(event, event.encodings[0]);
    const sampling::Member member{event.name, attr, attr.type == PERF_TYPE_TRACEPOINT ? filter : ""};
    const auto& known = members_.try_emplace(event.name, member).first->second;
    if (as_text(bytes_of(known.attr)) != as_text(bytes_of(attr)) || known.filter != member.filter) {
      throw UsageError{failure, "two different events have this name", "tell them apart with name="};
    }
    return event.name;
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

  [[nodiscard]] SamplingCounter counter_for(const events::EncodedEvent& event) const {
    const auto& defaults = settings_.programming;
    const auto positive = [&](std::string_view term, std::optional<std::uint64_t> otherwise) {
      const auto value = numeric_term(event, term, otherwise);
      if (value != 0U) return value.value_or(0);
      throw UsageError{fmt::format("cannot sample '{}'", event.name), fmt::format("its {} is zero", term),
                       "give at least 1, or leave it out"};
    };
    return {.event = event.name,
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
  EventChooser& chooser_;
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

sampling::ThreadPlan plan_programmed(const Settings& settings, const std::vector<ChosenGroup>& groups,
                                     EventChooser& chooser) {
  if (settings.scope.is_system_wide() || !settings.scope.cpus.empty()) {
    throw UsageError{"cannot use programmed periods, companions or sets with -a or -C", "they are kept for each thread",
                     "launch a command, or attach with -p or -t"};
  }
  if (settings.programming.batch == 0) throw UsageError{"cannot sample", "the batch is zero", "give at least 1"};
  SetBuilder builder{settings, chooser};
  for (const auto& group : groups) builder.add(group);
  return builder.finish();
}

}  // namespace hodo::recorder
