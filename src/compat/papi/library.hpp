#pragma once

namespace hodo::papi {

inline constexpr int most_multiplexed_events = 384;

[[nodiscard]] bool is_component_disabled();

}  // namespace hodo::papi
