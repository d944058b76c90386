#include "diff/recordings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "diff/functions.hpp"
#include "profile/aggregate.hpp"
#include "replay/scan/session.hpp"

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

bool is_cpu_time(const EventWeights& event) { return event.unit == "ns" && event.event != wait_event_name; }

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
  return chosen.empty() || event.event == chosen || without_modifiers(event.event) == chosen;
}

class RecordingComparer {
 public:
  RecordingComparer(const Sides& files, const RecordingOptions& options, StackComparison* stacks)
      : options_{options}, stacks_{stacks}, comparison_{files, files.before.size(), files.after.size()} {
    options_.replay.detail.stacks = stacks != nullptr;
  }

  Comparison run() && {
    for (const auto* side : {&comparison_.files.before, &comparison_.files.after}) {
      for (const auto& file : *side) read(file);
    }
    for (const auto& event : runs_.back().events) {
      if (is_chosen(event, options_.event)) compare(event);
    }
    if (comparison_.rows.empty()) throw nothing_in_common();
    for (const auto& event : runs_.front().events) {
      if (is_chosen(event, options_.event) && find_event(runs_.back(), event) == nullptr)
        warn_not_compared(event, runs_.back());
    }
    comparison_.judge_exit_statuses();
    return std::move(comparison_);
  }

 private:
  [[nodiscard]] Error nothing_in_common() const {
    const auto cause = options_.event.empty() ? "they have no event with samples in common"
                                              : fmt::format("they do not all have samples of '{}'", options_.event);
    return {"cannot compare the recordings", cause,
            fmt::format("{}; {}", event_names(runs_.front()), event_names(runs_.back()))};
  }

  void read(const std::string& file) {
    replay::Session session{perfdata::Recording::open(file), options_.replay};
    auto& run = runs_.emplace_back(RecordedRun{file, weigh_functions(session, options_.filter)});
    const auto has_samples = [](const EventWeights& event) { return !event.functions.empty(); };
    // A run that measured nothing would pass any gate.
    if (std::none_of(run.events.begin(), run.events.end(), has_samples)) {
      throw Error{fmt::format("cannot compare '{}'", file),
                  options_.filter.empty() ? "it has no samples" : "the filters match none of its samples",
                  fmt::format("see 'hodo check -i {}'", file)};
    }
    comparison_.add_warnings_of(file, session.ledger());
    if (!session.thread_times().empty() && !options_.filter.empty()) {
      comparison_.ledger.add(
          {"diff-not-compared", "the time spent waiting is not compared under a filter", "leave out the filters"});
    }
    if (const auto status = parse_unsigned(session.recording().header().metadata_value("exit_status").value_or(""))) {
      comparison_.exit_statuses.emplace_back(file, static_cast<int>(*status));
    }
    if (stacks_ != nullptr) add_stacks(session);
  }

  void add_stacks(replay::Session& session) {
    const auto& events = runs_.front().events;
    const auto drawn = std::find_if(events.begin(), events.end(), [this](const EventWeights& event) {
      return is_chosen(event, options_.event) && !event.functions.empty();
    });
    const auto* here = drawn == events.end() ? nullptr : find_event(runs_.back(), *drawn);
    if (here == nullptr || here->functions.empty()) throw nothing_in_common();
    stacks_->add_run(profile::aggregate(session, {.filter = options_.filter, .event = here->event}));
  }

  void warn_not_compared(const EventWeights& event, const RecordedRun& lacking) {
    comparison_.ledger.add({"diff-not-compared",
                            "{subject} is not compared, as '{detail}' lacks it",
                            "record every run with the same events",
                            {.subject = event.event, .detail = lacking.file}});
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

  RecordingOptions options_;
  StackComparison* stacks_;
  Comparison comparison_;
  std::vector<RecordedRun> runs_;
};

}  // namespace

Comparison compare_recordings(const Sides& files, const RecordingOptions& options, StackComparison* stacks) {
  return RecordingComparer{files, options, stacks}.run();
}

}  // namespace hodo::diff
