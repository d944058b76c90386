#pragma once

#include "replay/scan/session.hpp"
#include "store/sample_table.hpp"

namespace hodo::analysis {

/// One parallel scan by time, kept whole. `calls`, if set, gets the calls that pass the same filter.
[[nodiscard]] store::SampleTable tabulate(replay::Session& session, replay::Query query,
                                          store::CallSink* calls = nullptr);

}  // namespace hodo::analysis
