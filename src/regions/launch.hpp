// `hodo stat --regions` as a library call.
#pragma once

#include <hodo/regions.hpp>

#include "counting/stat_run.hpp"

namespace hodo::regions {

/// Counts as `run_stat` does, and also gathers the regions of the command and all its descendants, however they end.
/// `set` stands for the events and metrics of `options`.
[[nodiscard]] results::StatResult run_stat_with_regions(const counting::EventSet& set, counting::StatRequest request,
                                                        const Options& options);

}  // namespace hodo::regions
