#pragma once

#include <optional>
#include <string_view>

#include "events/cpu_id.hpp"
#include "events/pmu.hpp"

namespace hodo::events {

/// The PMU that Linux usually offers under `name` on this CPU. It lets events be encoded for a
/// machine that is not at hand, or whose hypervisor hides its counters.
[[nodiscard]] std::optional<Pmu> assumed_pmu(const CpuId& cpu, std::string_view name);

/// Whether some machine has a PMU of this name, so that its absence here is no misspelling.
[[nodiscard]] bool is_well_known_pmu(std::string_view name);

}  // namespace hodo::events
