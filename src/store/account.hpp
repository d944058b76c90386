#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "perfdata/events.hpp"
#include "store/books.hpp"
#include "store/tally.hpp"

namespace hodo::store {

/// What a scan saw of one event. Every view of the event takes its totals from here.
struct EventTotals {
  perfdata::Event event;
  bool wanted = false;  ///< By the filter.
  bool has_stacks = false;
  Weight read;  ///< All of its samples, without stand-ins.
  // The next two are of branches, where the query counts those.
  Weight unfiltered;
  Weight selected;
  /// Of waits for which the thread was not ready to run. No filter by function or binary applies, as every wait ends in
  /// the scheduler.
  std::uint64_t blocked_ns = 0;
  double squared_periods = 0;    ///< Of those read.
  double squared_latencies = 0;  ///< Where the query weighs by those.

  void add(const EventTotals& other) {
    has_stacks |= other.has_stacks;
    read += other.read;
    unfiltered += other.unfiltered;
    selected += other.selected;
    blocked_ns += other.blocked_ns;
    squared_periods += other.squared_periods;
    squared_latencies += other.squared_latencies;
  }
};

/// Samples in one module that have no name.
struct Unresolved {
  std::string name;
  std::string path;
  Weight weight;
  std::vector<std::uint64_t> samples_by_event;
  std::string_view cause;
  std::string_view remedy;
  bool was_replaced = false;
};

/// Every figure that says how far a scan can be trusted, and the findings that follow from them.
struct Account {
  std::vector<EventTotals> events;  ///< By EventId.
  std::vector<Book> books;          ///< For the events that the recorder also counted.
  Tally tally;
  Weight total;                 ///< Of all events but the waits, which are no samples.
  std::uint64_t delivered = 0;  ///< The samples and stand-ins that reached the reader.
  /// From the first of those to the last. Where the query asks for no times, of all samples.
  Timestamp first_time{UINT64_MAX};
  Timestamp last_time{};

  bool complete = true;
  std::uint64_t total_records = 0;
  std::uint64_t unknown_records = 0;

  // LOST and LOST_SAMPLES records may tell of the same samples, so their sums must never be added.
  std::uint64_t lost_events = 0;
  std::uint64_t lost_samples = 0;
  std::uint64_t filtered_samples = 0;  ///< The part of `lost_samples` that a BPF filter dropped on purpose.
  std::uint64_t lost = 0;              ///< The best estimate of the samples among them.
  std::uint64_t lost_others = 0;       ///< The rest: records of switches, threads and mappings.

  std::uint64_t aux_truncated = 0;
  std::uint64_t aux_partial = 0;
  std::uint64_t aux_collisions = 0;
  std::uint64_t trace_errors = 0;  ///< AUXTRACE_ERROR records in the file.
  std::uint64_t map_timeouts = 0;
  std::uint64_t throttled_ns = 0;
  bool kernel_excluded = false;
  bool skipped_samples = false;  ///< The query had no use for the recorded ones.
  /// What the kernel spent, in the recorded threads, on the samples that serve the waits.
  std::optional<std::uint64_t> recording_cost_ns;
  std::vector<Unresolved> unresolved;  ///< Heaviest first.
  Ledger ledger;

  [[nodiscard]] std::uint64_t duration_ns() const { return last_time - std::min(first_time, last_time); }
};

}  // namespace hodo::store
