// An arena's contents as a result, with a ledger of all that went wrong.
#pragma once

#include <optional>

#include "base/core/bytes.hpp"
#include "regions/arena/layout.hpp"
#include "results/result.hpp"

namespace hodo::regions {

struct GatherOptions {
  std::optional<int> only_pid;
  bool reports_open_calls = true;  ///< Not while the program runs on, when open calls are no mistake.
};

/// Sets the result's regions, one for each thread and name in order of thread and first entry, and the cost of an
/// empty region. Adds to its ledger, and gives it the metrics' recipes if it has none. `plan` must be valid.
void gather_regions(Bytes arena, const RegionPlan& plan, const GatherOptions& options, results::StatResult& result);

}  // namespace hodo::regions
