#pragma once

#include <span>
#include <vector>

#include "diff/comparison.hpp"
#include "diff/function_weights.hpp"

namespace hodo::diff {

/// Adds one event's total and functions to `comparison`. Each side has the event's weights from each of its runs.
void compare_functions(std::span<const EventWeights> before, std::span<const EventWeights> after,
                       Comparison& comparison);

/// The noise assumed of one part of a profile, beyond what the whole run has in common.
[[nodiscard]] Noise noise_of_part(Nature nature, double total);

}  // namespace hodo::diff
