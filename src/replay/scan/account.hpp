#pragma once

#include "base/ledger.hpp"
#include "replay/resolve/names.hpp"
#include "replay/resolve/tally.hpp"

namespace hodo::replay {

/// Samples in one module that have no name.
struct Unresolved {
  const Module* module = nullptr;
  Weight weight;
  symbols::Problem problem = symbols::Problem::none;
};

/// Every figure that says how far a recording can be trusted, and the warnings that follow from them.
struct Account {
  Tally tally;
  Weight total;
  bool complete = true;
  std::uint64_t total_records = 0;
  std::uint64_t unknown_records = 0;

  // LOST and LOST_SAMPLES records may tell of the same samples, so their sums must never be added.
  std::uint64_t lost_events = 0;
  std::uint64_t lost_samples = 0;
  std::uint64_t filtered_samples = 0;  ///< The part of `lost_samples` that a BPF filter dropped on purpose.

  std::uint64_t aux_truncated = 0;
  std::uint64_t aux_partial = 0;
  std::uint64_t aux_collisions = 0;
  std::uint64_t trace_errors = 0;  ///< AUXTRACE_ERROR records in the file.
  std::uint64_t map_timeouts = 0;
  std::uint64_t throttled_ns = 0;
  bool kernel_excluded = false;
  std::vector<Unresolved> unresolved;  ///< Heaviest first.
  Ledger ledger;

  /// The best estimate of the samples that are missing.
  [[nodiscard]] std::uint64_t lost() const { return std::max(lost_events, lost_samples - filtered_samples); }
};

[[nodiscard]] Account take_account(const perfdata::Recording& recording, const History& history, const Names& names,
                                   Tally tally);

}  // namespace hodo::replay
