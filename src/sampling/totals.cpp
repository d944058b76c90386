#include "sampling/totals.hpp"

#include <fmt/format.h>

#include "base/core/ids.hpp"
#include "base/text/display.hpp"

namespace hodo::sampling {
namespace {

std::uint64_t enabled_ns_of(const Totals& totals) {
  std::uint64_t all_ns = 0;
  for (const auto& set : totals.sets) all_ns += set.enabled_ns;
  return all_ns;
}

std::uint64_t scaled_count(const Totals::Counter& counter, const Totals::Set& set, std::uint64_t all_ns) {
  return set.running_ns == 0 ? 0 : static_cast<std::uint64_t>(Uint128{counter.count} * all_ns / set.running_ns);
}

void warn_of_counter(Ledger& ledger, const std::string& name, const Totals::Counter& counter) {
  if (counter.uncovered != 0) {
    ledger.add({"uncovered-events",
                "{count} of {total} events of '{subject}' ({share}) are in no sample: sampling awaited a restart",
                "hold the thread until the restart, restart sooner, or use a larger buffer",
                {.subject = name, .count = counter.uncovered, .total = counter.count}});
  }
  if (counter.off_schedule != 0) {
    ledger.add({"periods-off-schedule",
                "{count} of {total:sample} of '{subject}' had another period than was drawn for them, because the "
                "thread was in the kernel or blocked the signal; each has its true weight",
                "sample user mode only (:u), or use a longer period",
                {.subject = name, .count = counter.off_schedule, .total = counter.samples}});
  }
}

void warn_of_set(Ledger& ledger, const ThreadPlan& plan, std::size_t index, const Totals::Set& set,
                 std::uint64_t all_ns) {
  if (set.running_ns == all_ns) return;
  std::string estimates;
  for (const auto& counter : plan.sets[index].counters) {
    const auto& figures = set.counters[counter.member];
    estimates += fmt::format("; '{}' counted {}, which scales to {}", plan.event_of(counter).name,
                             with_commas(figures.count), with_commas(scaled_count(figures, set, all_ns)));
  }
  ledger.add(
      {"partial-set",
       "set {subject} had {detail}",
       set.running_ns < set.enabled_ns
           ? "the set had to share the hardware counters: use fewer events, or stop their other users"
           : "compare sets by their scaled totals",
       {.subject = std::to_string(index),
        .count = set.running_ns,
        .total = all_ns,
        .detail = fmt::format("{} and ran for {}, {} of the time, and its samples cover only that{}",
                              counted(set.activations, "turn"), duration_text(static_cast<double>(set.running_ns)),
                              percent_text(set.running_ns, all_ns), set.running_ns == 0 ? "" : estimates)}});
}

void warn_of_kernel(Ledger& ledger, const Totals& totals) {
  if (totals.lost_samples != 0) {
    ledger.add({"merged-samples",
                "a thread's ring was full for {count:sample}; the next sample of each counter has their weight",
                "use a longer period or a larger buffer, and leave SIGTRAP unblocked in the library",
                {.count = totals.lost_samples}});
  }
  if (totals.throttles != 0) {
    ledger.add({"throttled",
                "the kernel throttled sampling {count:time}",
                "use a longer period, or raise kernel.perf_event_max_sample_rate",
                {.count = totals.throttles}});
  }
  if (totals.failed_switches != 0) {
    ledger.add({"set-switch-failed",
                "the next set's events could not be opened in {count:thread}, which went unsampled from then on",
                "raise 'ulimit -n', and stop other users of breakpoints",
                {.count = totals.failed_switches}});
  }
}

}  // namespace

Totals::Totals(const ThreadPlan& plan) {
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

Ledger findings_of(const ThreadPlan& plan, const Totals& totals) {
  Ledger ledger;
  for (std::size_t index = 0; index < totals.sets.size(); ++index) {
    const auto& set = totals.sets[index];
    for (const auto& planned : plan.sets[index].counters) {
      warn_of_counter(ledger, plan.event_of(planned).name, set.counters[planned.member]);
    }
    warn_of_set(ledger, plan, index, set, enabled_ns_of(totals));
  }
  warn_of_kernel(ledger, totals);
  return ledger;
}

SamplingSummary summarize(const ThreadPlan& plan, const Totals& totals) {
  const std::uint64_t all_ns = enabled_ns_of(totals);
  SamplingSummary summary{.warnings = findings_of(plan, totals).warnings()};
  for (std::size_t index = 0; index < totals.sets.size(); ++index) {
    const auto& set = totals.sets[index];
    auto& result = summary.sets.emplace_back(SamplingSummary::Set{set.activations, set.running_ns, {}});
    for (const auto& planned : plan.sets[index].counters) {
      const auto& counter = set.counters[planned.member];
      result.counters.push_back(
          {counter.samples, counter.count, counter.sampled, counter.uncovered, scaled_count(counter, set, all_ns)});
    }
  }
  return summary;
}

void note_totals(perfdata::Notes& notes, const ThreadPlan& plan, const SamplingSummary& summary) {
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
