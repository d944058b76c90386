#include "diff/recordings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "diff/functions.hpp"

namespace hodo::diff {
namespace {

struct RecordedRun {
  std::string file;
  std::vector<EventWeights> events;
};

/// "cycles" for "cycles:Pu" and "cycles/period=1000/"; tracepoints and PMU events keep what selects them.
std::string_view without_modifiers(std::string_view event) {
  for (const std::string_view term : {"/period=", "/freq="}) event = event.substr(0, event.find(term));
  const auto end = event.find_last_of(":/");
  if (end == std::string_view::npos || event.find_first_not_of("ukhpPGHISDWe", end + 1) != std::string_view::npos)
    return event;
  return event.substr(0, event[end] == '/' ? end + 1 : end);
}

bool is_cpu_time(const EventWeights& event) { return event.unit == "ns" && !event.event.starts_with("off-cpu"); }

/// By its name, or else as the only event that differs from it in modifiers alone, or that is a clock too.
const EventWeights* find_event(const RecordedRun& run, const EventWeights& wanted) {
  const EventWeights* similar = nullptr;
  std::size_t candidates = 0;
  for (const auto& event : run.events) {
    if (event.event == wanted.event) return &event;
    if (without_modifiers(event.event) == without_modifiers(wanted.event) ||
        (is_cpu_time(event) && is_cpu_time(wanted))) {
      similar = &event;
      ++candidates;
    }
  }
  return candidates == 1 ? similar : nullptr;
}

std::string event_names(const RecordedRun& run) {
  std::vector<std::string_view> names;
  for (const auto& event : run.events) names.emplace_back(event.event);
  return fmt::format("'{}' has {}", run.file, fmt::join(names, ", "));
}

bool is_chosen(const EventWeights& event, const std::string& chosen) {
  return chosen.empty() || event.event == chosen || without_modifiers(event.event) == chosen ||
         (event.event == blocked_event_name && chosen == "off-cpu");
}

class RecordingComparer {
 public:
  RecordingComparer(const Sides& files, std::string event, StackComparison* stacks)
      : event_{std::move(event)}, stacks_{stacks}, comparison_{files, files.before.size(), files.after.size()} {}

  Comparison run(const ReadProfile& read) && {
    for (const auto* side : {&comparison_.files.before, &comparison_.files.after}) {
      for (const auto& file : *side) add(file, read(file));
    }
    for (const auto& event : runs_.back().events) {
      if (is_chosen(event, event_)) compare(event);
    }
    if (comparison_.rows.empty()) throw nothing_in_common();
    for (const auto& event : runs_.front().events) {
      if (is_chosen(event, event_) && find_event(runs_.back(), event) == nullptr)
        warn_not_compared(event, runs_.back());
    }
    comparison_.finish();
    return std::move(comparison_);
  }

 private:
  [[nodiscard]] Error nothing_in_common() const {
    const auto cause = event_.empty() ? "they have no event with samples in common"
                                      : fmt::format("they do not all have samples of '{}'", event_);
    return {"cannot compare the recordings", cause,
            fmt::format("{}; {}", event_names(runs_.front()), event_names(runs_.back()))};
  }

  void add(const std::string& file, profile::Profile profile) {
    // A run that measured nothing would pass any gate.
    if (std::ranges::none_of(profile.events, [](const auto& event) { return !event.selected.empty(); })) {
      const bool has_any =
          std::ranges::any_of(profile.events, [](const auto& event) { return event.unfiltered.samples > 0; });
      throw Error{fmt::format("cannot compare '{}'", file),
                  has_any ? "the filters match none of its samples" : "it has no samples",
                  fmt::format("see 'hodo check -i {}'", file)};
    }
    runs_.push_back({file, weigh_functions(profile)});
    comparison_.add_warnings_of(file, runs_.size() <= comparison_.runs_before ? Age::old : Age::recent, profile.ledger);
    comparison_.note_ending(file, profile.was_cut_short);
    if (profile.exit_status) comparison_.exit_statuses.emplace_back(file, static_cast<int>(*profile.exit_status));
    if (stacks_ != nullptr) add_stacks(std::move(profile));
  }

  void add_stacks(profile::Profile profile) {
    const auto& events = runs_.front().events;
    const auto drawn = std::find_if(events.begin(), events.end(), [this](const EventWeights& event) {
      return is_chosen(event, event_) && event.index && !event.functions.empty();
    });
    const auto* here = drawn == events.end() ? nullptr : find_event(runs_.back(), *drawn);
    if (here == nullptr || here->functions.empty()) throw nothing_in_common();
    stacks_->add_run(std::move(profile), here->index.value());
  }

  void warn_not_compared(const EventWeights& event, const RecordedRun& lacking) {
    const Finding warning{"diff-not-compared",
                          "{subject} is not compared, as '{detail}' lacks it",
                          "record every run with the same events, or choose one with -e",
                          {.subject = event.event, .detail = lacking.file}};
    const bool was_gated = event.is_cost && !event.functions.empty() && find_event(runs_.front(), event) != nullptr;
    was_gated ? comparison_.add_blind_spot(warning) : comparison_.ledger.add(warning);
  }

  void compare(const EventWeights& event) {
    std::vector<EventWeights> weights;
    for (const auto& run : runs_) {
      const auto* found = find_event(run, event);
      if (found == nullptr) return warn_not_compared(event, run);
      if (found->event != event.event) {
        comparison_.ledger.add({"diff-unlike-events",
                                "{subject} is compared with {detail}",
                                "record every run with the same events and the same privilege",
                                {.subject = found->event, .detail = event.event}});
      }
      weights.push_back(*found);
    }
    const std::span all{weights};
    compare_functions(all.first(comparison_.runs_before), all.last(comparison_.runs_after), comparison_);
  }

  std::string event_;
  StackComparison* stacks_;
  Comparison comparison_;
  std::vector<RecordedRun> runs_;
};

}  // namespace

Comparison compare_recordings(const Sides& files, const ReadProfile& read, const std::string& event,
                              StackComparison* stacks) {
  return RecordingComparer{files, event, stacks}.run(read);
}

}  // namespace hodo::diff
