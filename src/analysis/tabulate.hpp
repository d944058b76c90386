#pragma once

#include "replay/scan/session.hpp"
#include "store/sample_table.hpp"

namespace hodo::analysis {

struct TableParts {
  bool waits = false;
  bool calls = false;
  bool payloads = false;
  /// With `calls`: it gets those of a trace's functions, which are too many to keep.
  store::CallSink* traced_calls = nullptr;
  /// One row stands for all samples of an event, a thread's name and a function, and has nothing else but their period.
  bool sums = false;
};

/// One parallel scan by time, kept whole.
[[nodiscard]] store::SampleTable tabulate(replay::Session& session, replay::Query query, const TableParts& parts = {});

}  // namespace hodo::analysis
