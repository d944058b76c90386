#pragma once

#include <functional>
#include <string>

#include "diff/comparison.hpp"
#include "diff/stacks.hpp"

namespace hodo::diff {

/// Gives a file's profile by function, with variances.
using ReadProfile = std::function<profile::Profile(const std::string& file)>;

/// By function name, for `event`, or if that is empty for all that the runs have in common. With `stacks`, also fills
/// it for the first event. Throws if the runs have nothing in common.
[[nodiscard]] Comparison compare_recordings(const Sides& files, const ReadProfile& read, const std::string& event,
                                            StackComparison* stacks = nullptr);

}  // namespace hodo::diff
