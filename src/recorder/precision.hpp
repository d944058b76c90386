#pragma once

#include <linux/perf_event.h>

#include <span>

#include "kernel/event_fd.hpp"

namespace hodo::recorder {

/// One event of a kernel group.
struct GroupMember {
  perf_event_attr* attr = nullptr;
  bool most_precise = false;  ///< It has the modifier P.
};

/// Gives each member with `most_precise` the highest precision at which the whole group opens on `target`. That depends
/// on its period, its fields and its neighbours, so the attrs must be complete. A group that never opens is left at 0.
void settle_precision(std::span<const GroupMember> group, kernel::Target target);

}  // namespace hodo::recorder
