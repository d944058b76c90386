#pragma once

#include <cstdint>
#include <optional>

#include "base/core/ids.hpp"
#include "regions/arena/arena.hpp"
#include "regions/control/control.hpp"

namespace hodo::regions {

/// Asks another process to do as `request` says. Gives its results, if it has any, mapped for reading; they stay
/// readable after it has ended. Throws an Error.
std::optional<Arena> ask_process(Pid pid, const Request& request);

}  // namespace hodo::regions
