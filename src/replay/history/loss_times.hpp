#pragma once

#include <vector>

#include "perfdata/recording.hpp"
#include "replay/history/time_ranges.hpp"

namespace hodo::replay {

/// The times, in order and apart, for which some CPU's ring was full: from its last record to its LOST record.
[[nodiscard]] std::vector<TimeRange> times_of_loss(const perfdata::Recording& recording);

}  // namespace hodo::replay
