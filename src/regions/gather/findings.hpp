// The warnings about a measurement of regions.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "regions/gather/row_maker.hpp"

namespace hodo::regions {

/// What is amiss in the rows, so that each kind of trouble gives one warning.
class Findings {
 public:
  void note(const RegionTotals& totals, const results::Region& row);
  void write_to(Ledger& ledger, bool reports_open_calls) const;

 private:
  using CountByName = std::map<std::string, std::uint64_t>;

  CountByName open_, unmatched_, untimed_;
  std::set<std::string> estimated_, unscheduled_, user_only_, out_of_range_;
  std::uint64_t rows_without_buckets_ = 0;
};

/// Warns of events that no thread, or not every thread, could count.
void note_event_failures(results::StatResult& result, const RowMaker& maker, const std::vector<ThreadTotals>& threads);

/// Warns of calls and threads that went unmeasured, of slow markers and of damaged memory.
void note_thread_losses(Ledger& ledger, const SnapshotSummary& summary);

}  // namespace hodo::regions
