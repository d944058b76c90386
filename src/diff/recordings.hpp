#pragma once

#include <string>

#include "diff/comparison.hpp"
#include "diff/stacks.hpp"
#include "replay/scan/filter.hpp"
#include "replay/scan/options.hpp"

namespace hodo::diff {

struct RecordingOptions {
  replay::Options replay;
  replay::FilterOptions filter;
  std::string event;  ///< Empty for all that the runs have in common.
};

/// By function name. With `stacks`, also fills it for the first event. Throws if the runs have nothing in common.
[[nodiscard]] Comparison compare_recordings(const Sides& files, const RecordingOptions& options,
                                            StackComparison* stacks = nullptr);

}  // namespace hodo::diff
