#pragma once

#include <optional>
#include <string_view>

#include "events/resolver.hpp"
#include "metrics/formula.hpp"

namespace hodo::metrics {

/// Whether formulas may use `name` without declaring it: `time`, `num_sockets`, `inverseClock`, ...
[[nodiscard]] bool is_constant(std::string_view name);

/// What such a name stands for here. A constant that cannot be learnt becomes a variable that
/// begins with '#', which nothing gives a value.
[[nodiscard]] std::optional<Formula> bind_constant(std::string_view name, const events::Resolver& resolver,
                                                   std::string_view core_pmu = {});

}  // namespace hodo::metrics
