// The time to which a count is scaled up. The kernel's "time enabled" is wrong for that in three cases: a group that
// we rotate, a thread followed on one CPU, and a thread on a hybrid CPU.
#pragma once

#include <span>

#include "counting/collector.hpp"

namespace hodo::counting {

/// Rewrites `time_enabled_ns` in one target's cells as the time in which each event could have happened.
void set_time_bases(std::span<Cell> cells, const Plan& plan, const CountTarget& target, std::size_t core_types,
                    bool rotated);

}  // namespace hodo::counting
