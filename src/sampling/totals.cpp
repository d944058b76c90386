#include "sampling/totals.hpp"

#include <fmt/format.h>

#include "base/core/ids.hpp"
#include "base/text/display.hpp"

namespace hodo::sampling {
namespace {

void warn_of_counter(std::vector<Warning>& warnings, const std::string& name, const Totals::Counter& counter) {
  if (counter.uncovered != 0) {
    warnings.push_back({"uncovered-events",
                        fmt::format("{} of {} events of '{}' ({}) are in no sample: sampling awaited a restart",
                                    with_commas(counter.uncovered), with_commas(counter.count), name,
                                    percent_text(counter.uncovered, counter.count)),
                        "hold the thread until the restart, restart sooner, or use a larger buffer"});
  }
  if (counter.off_schedule != 0) {
    warnings.push_back({"periods-off-schedule",
                        fmt::format("{} of {} of '{}' had another period than was drawn for them, because the thread "
                                    "was in the kernel or blocked the signal; each has its true weight",
                                    with_commas(counter.off_schedule), counted(counter.samples, "sample"), name),
                        "sample user mode only (:u), or use a longer period"});
  }
}

void warn_of_set(std::vector<Warning>& warnings, const Plan& plan, std::size_t index, const Totals::Set& set,
                 const SamplingSummary::Set& summary, std::uint64_t all_ns) {
  if (set.running_ns == all_ns) return;
  std::string estimates;
  for (const auto& counter : plan.sets[index].counters) {
    const auto& figures = summary.counters[counter.member];
    estimates += fmt::format("; '{}' counted {}, which scales to {}", plan.event_of(counter).name,
                             with_commas(figures.count), with_commas(figures.scaled));
  }
  warnings.push_back(
      {"partial-set",
       fmt::format("set {} had {} and ran for {}, {} of the time, and its samples cover only that{}", index,
                   counted(set.activations, "turn"), duration_text(static_cast<double>(set.running_ns)),
                   percent_text(set.running_ns, all_ns), set.running_ns == 0 ? "" : estimates),
       set.running_ns < set.enabled_ns
           ? "the set had to share the hardware counters: use fewer events, or stop their other users"
           : "compare sets by their scaled totals"});
}

void warn_of_kernel(std::vector<Warning>& warnings, const Totals& totals) {
  if (totals.lost_samples != 0) {
    warnings.push_back({"merged-samples",
                        fmt::format("a thread's ring was full for {}; the next sample of each counter has their weight",
                                    counted(totals.lost_samples, "sample")),
                        "use a longer period or a larger buffer, and leave SIGTRAP unblocked in the library"});
  }
  if (totals.throttles != 0) {
    warnings.push_back({"throttled", fmt::format("the kernel throttled sampling {}", counted(totals.throttles, "time")),
                        "use a longer period, or raise kernel.perf_event_max_sample_rate"});
  }
  if (totals.failed_switches != 0) {
    warnings.push_back(
        {"set-switch-failed",
         fmt::format("the next set's events could not be opened in {}, which went unsampled from then on",
                     counted(totals.failed_switches, "thread")),
         "raise 'ulimit -n', and stop other users of breakpoints"});
  }
}

}  // namespace

Totals::Totals(const Plan& plan) {
  for (const auto& set : plan.sets) sets.emplace_back().counters.resize(set.counters.size());
}

void Totals::add(const Totals& other) {
  for (std::size_t index = 0; index < sets.size(); ++index) {
    auto& set = sets[index];
    const auto& more = other.sets[index];
    set.activations += more.activations;
    set.enabled_ns += more.enabled_ns;
    set.running_ns += more.running_ns;
    for (std::size_t member = 0; member < set.counters.size(); ++member) {
      for (const auto field :
           {&Counter::samples, &Counter::count, &Counter::sampled, &Counter::uncovered, &Counter::off_schedule}) {
        set.counters[member].*field += more.counters[member].*field;
      }
    }
  }
  lost_samples += other.lost_samples;
  throttles += other.throttles;
  failed_switches += other.failed_switches;
}

SamplingSummary summarize(const Plan& plan, const Totals& totals) {
  std::uint64_t all_ns = 0;
  for (const auto& set : totals.sets) all_ns += set.enabled_ns;
  SamplingSummary summary;
  for (std::size_t index = 0; index < totals.sets.size(); ++index) {
    const auto& set = totals.sets[index];
    auto& result = summary.sets.emplace_back(SamplingSummary::Set{set.activations, set.running_ns, {}});
    for (const auto& planned : plan.sets[index].counters) {
      const auto& counter = set.counters[planned.member];
      const auto scaled = set.running_ns == 0 ? 0 : Uint128{counter.count} * all_ns / set.running_ns;
      result.counters.push_back(
          {counter.samples, counter.count, counter.sampled, counter.uncovered, static_cast<std::uint64_t>(scaled)});
      warn_of_counter(summary.warnings, plan.event_of(planned).name, counter);
    }
    warn_of_set(summary.warnings, plan, index, set, result, all_ns);
  }
  warn_of_kernel(summary.warnings, totals);
  return summary;
}

void note_totals(perfdata::Notes& notes, const Plan& plan, const SamplingSummary& summary) {
  using std::to_string;
  for (std::size_t index = 0; index < summary.sets.size(); ++index) {
    const auto& set = summary.sets[index];
    notes.add("set_total", {to_string(index), to_string(set.activations), to_string(set.time_ns)});
    for (const auto& planned : plan.sets[index].counters) {
      const auto& counter = set.counters[planned.member];
      notes.add("counter_total", {to_string(index), plan.event_of(planned).name, to_string(counter.count),
                                  to_string(counter.sampled), to_string(counter.uncovered), to_string(counter.scaled)});
    }
  }
}

}  // namespace hodo::sampling
