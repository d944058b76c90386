#pragma once

#include <cstdint>
#include <hodo/sampler.hpp>
#include <vector>

#include "perfdata/write/preamble.hpp"
#include "sampling/thread_plan.hpp"

namespace hodo::sampling {

/// What happened in one thread, or in several added up.
struct Totals {
  struct Counter {
    std::uint64_t samples = 0;
    std::uint64_t count = 0;
    std::uint64_t sampled = 0;
    std::uint64_t uncovered = 0;
    std::uint64_t off_schedule = 0;  ///< Samples of an exact event whose period was not the one drawn for it.
  };
  struct Set {
    std::uint64_t activations = 0;
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
    std::vector<Counter> counters;
  };

  explicit Totals(const ThreadPlan& plan);
  void add(const Totals& other);

  std::vector<Set> sets;
  std::uint64_t lost_samples = 0;
  std::uint64_t throttles = 0;
  std::uint64_t failed_switches = 0;
};

[[nodiscard]] Ledger findings_of(const ThreadPlan& plan, const Totals& totals);
[[nodiscard]] SamplingSummary summarize(const ThreadPlan& plan, const Totals& totals);

/// Adds the summary's figures, as a recording keeps them.
void note_totals(perfdata::Notes& notes, const ThreadPlan& plan, const SamplingSummary& summary);

}  // namespace hodo::sampling
