#pragma once

#include <vector>

#include "base/ledger.hpp"
#include "counting/collector.hpp"
#include "results/count.hpp"

namespace hodo::counting {

/// Warns of each way in which `totals` falls short of an exact count of everything.
void note_shortfalls(Ledger& ledger, const EventSet& set, const Plan& plan, const std::vector<SlotOutcome>& outcomes,
                     const results::Values& totals);

}  // namespace hodo::counting
