#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hodo/sampler.hpp>
#include <span>
#include <string>
#include <vector>

#include "sampling/periods.hpp"

namespace hodo::sampling {

/// Counters, companions and the timer of one set, together.
inline constexpr std::size_t max_set_size = 32;
inline constexpr std::size_t max_sets = 64;
/// The kernel's timers for clock events never fire sooner.
inline constexpr std::uint64_t min_clock_period_ns = 10'000;

/// Every sample has these fields, in this order, then the values of its set, then the tail.
inline constexpr std::uint64_t head_fields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU;
inline constexpr std::uint64_t memory_fields = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
inline constexpr std::uint64_t tail_fields = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
                                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | memory_fields;

/// One event of the kernel's group for a set.
struct Member {
  std::string name;
  perf_event_attr attr{};
  std::string filter{};
};

struct PlannedCompanion {
  std::size_t member = 0;
  bool cumulative = false;
};

struct PlannedCounter {
  std::uint32_t set = 0;
  std::uint32_t member = 0;  ///< Also its index among the set's counters.
  Periods periods;
  std::uint64_t tag = 0;
  std::uint64_t switch_after = 0;
  bool notify = false;
  bool exact = false;  ///< The kernel sees each event, so a sample can fall on any chosen one.
  std::vector<PlannedCompanion> companions;
};

struct PlannedSet {
  std::vector<Member> members;  ///< The counters, other companions, and last the timer if there is a timeout.
  std::vector<PlannedCounter> counters;
  bool has_timer = false;
};

/// Checked settings, as the kernel will get them. All threads share one.
struct ThreadPlan {
  std::vector<PlannedSet> sets;
  /// Periods can change without stopping the counters first, which halves the cost of a sample.
  bool reprograms_live = false;

  [[nodiscard]] const Member& event_of(const PlannedCounter& counter) const {
    return sets[counter.set].members[counter.member];
  }
};

/// Gives the event that a name means. Its attr also sets the clock and, for sampling, the fields of the tail.
using FindEvent = std::function<Member(const std::string& name)>;

/// Throws a UsageError that names the first bad setting.
void check_sets(std::span<const SamplingSet> sets);
[[nodiscard]] ThreadPlan make_plan(std::span<const SamplingSet> sets, const FindEvent& find_event);

}  // namespace hodo::sampling
