// One run of a measurement: launch or attach, count until it ends, and read.
#pragma once

#include <optional>

#include "counting/ending.hpp"
#include "counting/stat_run.hpp"
#include "counting/thread_exits.hpp"

namespace hodo::counting {

/// What a run leaves once its counters are closed.
struct TrialResult {
  Snapshot totals;
  std::vector<CountTarget> targets;
  std::vector<SlotOutcome> outcomes;
  bool rotated = false;
  std::size_t real_targets = 0;  ///< Those after them repeat the same counts, thread by thread.
  std::vector<RowLayout> rows;
  Times times;
  std::optional<kernel::ExitStatus> exit;
  std::optional<kernel::Usage> usage;  ///< Of the processes, over the time for which they were counted.
  bool interrupted = false;
  bool was_cut_short = false;  ///< The time was up while the command still ran.
};

/// How a launched command is split by thread.
enum class Following : std::uint8_t {
  none,
  exits,   ///< The kernel reports each thread's counts as it ends, which leaves the program alone.
  births,  ///< Each new thread is held until it has counters of its own, which any kernel can do.
};

/// Everything that is the same for each run.
struct TrialSetup {
  const EventSet& set;
  const Plan& plan;
  const StatRequest& request;
  const Driver& driver;
  kernel::SignalWatch& signals;
  Following following;
};

[[nodiscard]] TrialResult run_trial(const TrialSetup& setup, Ledger& ledger);

[[nodiscard]] std::vector<results::Row> tally_rows(const TrialSetup& setup, const Readings& readings,
                                                   const std::vector<RowLayout>& layouts, std::uint64_t elapsed_ns);

}  // namespace hodo::counting
