#include "counting/detachment.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"
#include "base/text/display.hpp"

namespace hodo::counting {
namespace {

/// What the counters saw.
struct Followed {
  std::uint64_t time_ns = 0;
  std::uint64_t context_switches = 0;  ///< At most.
  std::optional<std::uint64_t> faults;
  bool has_kernels_faults = false;
};

/// In a VM, an idle CPU takes up to 30 us to start a thread that was woken, and up to 1.5 times as long as the counted
/// part of going back to sleep. No program starts without page faults, so those that went uncounted tell whether a
/// detached one could be behind that time.
std::uint64_t most_waking_ns(const Followed& followed, const kernel::Usage& usage, std::uint64_t ns_a_switch) {
  const std::uint64_t by_switches = ns_a_switch * followed.context_switches;
  if (usage.is_of_one_program) return by_switches;
  if (!followed.faults || !usage.is_final) return std::min(by_switches, 2 * followed.time_ns);
  constexpr std::uint64_t faults_before_exec = 45;
  const std::uint64_t faults_an_exec = followed.has_kernels_faults ? 1 : 4;
  const std::uint64_t uncounted = less_by(usage.minor_faults + usage.major_faults, *followed.faults);
  constexpr std::uint64_t least_faults_a_program = 25;
  const std::uint64_t execs = std::min(usage.tasks_started, *followed.faults / least_faults_a_program);
  if (uncounted <= faults_before_exec + faults_an_exec * execs) return by_switches;
  // Reading into fresh memory faults in the kernel. A program that does is seldom one that only wakes and sleeps.
  return followed.has_kernels_faults ? 0 : std::min(by_switches, followed.time_ns);
}

/// Counters that stay on still miss the fork before the command's exec, the end of each thread, the freeing of each
/// process's memory, and waking.
std::uint64_t most_missed_anyway_ns(const Followed& followed, const kernel::Usage& usage) {
  constexpr std::uint64_t forks_an_exec = 8;
  const std::uint64_t fork_ns = std::max<std::uint64_t>(1'000'000, forks_an_exec * usage.fork_ns);
  constexpr std::uint64_t ending_ns_a_task = 100'000;
  constexpr std::uint64_t freeing_ns_a_fault = 3'000;
  // Most of the machine's tasks may be others'. Starting one takes longer than ending it, and is counted.
  const std::uint64_t ending_ns = std::min(ending_ns_a_task * usage.tasks_started, followed.time_ns);
  const std::uint64_t waking_ns = most_waking_ns(followed, usage, fork_ns / 20);
  const std::uint64_t all_ns = usage.time.total_ns();
  return std::min(all_ns - all_ns / 10, fork_ns + all_ns / 20 + waking_ns + ending_ns +
                                            freeing_ns_a_fault * (usage.minor_faults + usage.major_faults));
}

void note_count(Followed& followed, const perf_event_attr& attr, const results::Count& count) {
  followed.time_ns = std::max(followed.time_ns, count.amount.time_enabled_ns);
  if (attr.type != PERF_TYPE_SOFTWARE) return;
  const bool sees_kernel = !attr.exclude_kernel && !count.user_only;
  if (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES && sees_kernel) followed.context_switches = count.amount.estimate;
  if (attr.config != PERF_COUNT_SW_PAGE_FAULTS || attr.exclude_user || count.status != results::Status::counted) return;
  followed.faults = std::max(followed.faults.value_or(0), count.amount.raw);
  followed.has_kernels_faults |= sees_kernel;
}

std::optional<std::uint64_t> known_total(const perf_event_attr& attr, const kernel::Usage& usage) {
  if (attr.type != PERF_TYPE_SOFTWARE || usage.minor_faults == 0) return std::nullopt;
  switch (attr.config) {
    case PERF_COUNT_SW_PAGE_FAULTS: return usage.minor_faults + usage.major_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN: return usage.minor_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ: return usage.major_faults;
    case PERF_COUNT_SW_CONTEXT_SWITCHES: return usage.context_switches;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Detachment> Detachment::find(const EventSet& set, const results::Values& totals,
                                           const kernel::Usage& usage, std::uint64_t resolution_ns) {
  std::optional<Followed> followed;
  for (std::size_t index = 0; index < set.events.size(); ++index) {
    const auto& sources = set.events[index].sources;
    const results::Count& count = totals.counts[index];
    if (sources.empty() || count.socket_wide || !count.has_value()) continue;
    if (sources[0].resource == Resource::core && sources.size() < set.core_types) continue;
    if (!followed) followed = {.context_switches = usage.context_switches};
    note_count(*followed, sources[0].attr, count);
  }
  if (!followed) return std::nullopt;
  const std::uint64_t missed_ns = less_by(usage.time.total_ns(), followed->time_ns);
  if (missed_ns <= resolution_ns + most_missed_anyway_ns(*followed, usage)) return std::nullopt;
  return Detachment{missed_ns, usage};
}

results::Amount Detachment::complete(results::Amount counted, const perf_event_attr& attr) const {
  counted += results::Amount{.time_enabled_ns = missed_ns};
  if (const auto total = known_total(attr, usage)) counted.estimate = std::max(counted.raw, *total);
  return counted;
}

Finding Detachment::finding() const {
  return {
      "counters-detached",
      "the counters missed {share} of the CPU time ({detail}), so the totals are estimates: the kernel takes them "
      "off a program that is set-id or unreadable",
      "run hodo as that program's owner or as root, make the program readable, or count whole CPUs with -a",
      {.count = missed_ns, .total = usage.time.total_ns(), .detail = duration_text(static_cast<double>(missed_ns))}};
}

}  // namespace hodo::counting
