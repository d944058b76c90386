// Adding up the values of threads and ranks, and taking earlier ones away. Lists need not match: their entries are
// paired by group and name.
#pragma once

#include <cstdint>
#include <vector>

#include "results/result.hpp"

namespace hodo::results {

/// Sums the counts and keeps their spreads over ranks. Metrics are only listed: see Formulas::evaluate.
void add_rank(Values& sum, const Values& part, std::uint64_t rank);
/// The same for a region, with its calls, times and distributions. Ranks are taken to run side by side.
void add_rank(Region& sum, const Region& part, std::uint64_t rank);

/// One row for each name, in order of first appearance, with the metrics worked out from the summed counts. With
/// repeats it is that of a mean run. A lone thread's row is given as it is. Throws an Error if a formula that it needs
/// is faulty.
[[nodiscard]] std::vector<Region> sum_over_threads(const StatResult& result);

/// The same for each repeat. A result that does not say which run a row is of gives only the mean run.
[[nodiscard]] std::vector<std::vector<Region>> sums_of_each_run(const StatResult& result);

/// What happened in the regions between two looks at one measurement. Rows without new calls are left out.
[[nodiscard]] StatResult change_since(const StatResult& earlier, StatResult later);

/// `part` with the entries of `whole`, in that order.
[[nodiscard]] Values aligned_to(const Values& whole, const Values& part);

}  // namespace hodo::results
