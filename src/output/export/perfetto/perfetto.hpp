#pragma once

#include <vector>

#include "base/io/output.hpp"
#include "base/ledger.hpp"
#include "replay/scan/filter.hpp"

namespace hodo::replay {
class Session;
}

namespace hodo::output::perfetto {

struct PerfettoOptions {
  replay::FilterOptions filter;
  std::vector<bool> events;  ///< By EventId: whose samples to write.
  std::uint64_t min_duration_ns = 0;
};

/// Writes the session's samples, and the calls in its processor trace, as a Perfetto trace. Returns the warnings, which
/// the trace holds too. Throws an Error if the recording has no times.
Ledger write_perfetto(Output& out, replay::Session& session, const PerfettoOptions& options);

}  // namespace hodo::output::perfetto
