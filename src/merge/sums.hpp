// Adding up saved values whose lists need not match: entries are paired by group and name.
#pragma once

#include <optional>

#include "results/result.hpp"

namespace hodo::merge {

/// Sums the counts and lists the metrics, which the caller evaluates afresh. With a `rank`, spreads are kept too.
void add_values(results::Values& sum, const results::Values& part, std::optional<std::uint64_t> rank);

/// The same for a region, with its calls, times and distributions.
void add_region(results::Region& sum, const results::Region& part, std::optional<std::uint64_t> rank);

/// `part` with the entries of `whole`, in that order.
[[nodiscard]] results::Values aligned_to(const results::Values& whole, const results::Values& part);

}  // namespace hodo::merge
