#pragma once

#include "compat/likwid/groups.hpp"
#include "results/result.hpp"

namespace hodo::likwid {

/// NaN if the region has no value for that event of the group.
[[nodiscard]] double count_in(const results::Region& region, const Group& group, const Group::Event& event);

}  // namespace hodo::likwid
