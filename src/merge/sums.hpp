// Adding up saved values whose lists need not match: entries are paired by group and name.
#pragma once

#include <optional>

#include "counting/result.hpp"

namespace hodo::merge {

/// Sums the counts and lists the metrics, which the caller evaluates afresh. With a `rank`, spreads are kept too.
void add_values(counting::Values& sum, const counting::Values& part, std::optional<std::uint64_t> rank);

/// The same for a region, with its calls, times and distributions.
void add_region(counting::Region& sum, const counting::Region& part, std::optional<std::uint64_t> rank);

/// `part` with the entries of `whole`, in that order.
[[nodiscard]] counting::Values aligned_to(const counting::Values& whole, const counting::Values& part);

}  // namespace hodo::merge
