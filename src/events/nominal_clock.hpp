#pragma once

#include <optional>

namespace hodo::events {

/// The rate of this machine's time-stamp counter, to about 0.01%. Nothing off x86-64.
/// The first call takes half a millisecond.
[[nodiscard]] std::optional<double> time_stamp_counter_hz();

}  // namespace hodo::events
