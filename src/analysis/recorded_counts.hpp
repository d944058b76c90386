#pragma once

#include "perfdata/recording.hpp"
#include "results/result.hpp"

namespace hodo::analysis {

/// Whether it is a file of `perf stat record`.
[[nodiscard]] bool holds_only_counts(const perfdata::Recording& recording);
/// Its totals, over all CPUs and threads.
[[nodiscard]] results::StatResult read_recorded_counts(const perfdata::Recording& recording);

}  // namespace hodo::analysis
