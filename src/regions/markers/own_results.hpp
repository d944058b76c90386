// A program's view of its own regions.
#pragma once

#include <string>

#include "results/result.hpp"

namespace hodo::regions {

enum class Family : bool { left_out, included };

/// With the `family`, also the regions of forked children that share the memory. Throws an Error.
[[nodiscard]] results::StatResult own_results(Family family);

/// JSON if `path` ends in ".json", CSV for ".csv", otherwise tables; these go to standard error if it is empty.
/// %h, %r and %p stand for the host, the rank and the process. Throws an Error.
void write_own_results(const std::string& path, Family family);

}  // namespace hodo::regions
