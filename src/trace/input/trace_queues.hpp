#pragma once

#include <vector>

#include "perfdata/recording.hpp"
#include "pt/trace.hpp"
#include "trace/input/trace_info.hpp"

namespace hodo::trace {

/// The trace of one CPU, or of one thread.
struct TraceQueue {
  Cpu cpu = no_cpu;
  Tid tid = no_tid;
  /// In a trace without time: when to decode it, which is when its thread ends or its sample is taken.
  perfdata::Moment due = perfdata::end_of_time;
};

struct QueuedTrace {
  std::vector<TraceQueue> queues;
  std::vector<pt::Stream> streams;
  /// The buffers are windows on a ring, so time passes unseen between streams.
  bool windows = false;
};

/// Gathers the trace in AUXTRACE records and inside samples. Bytes that repeat are dropped, and a new stream begins
/// wherever some are missing. `timed` says whether the trace will be put in order by its own time.
[[nodiscard]] QueuedTrace queue_trace(const perfdata::Recording& recording, const TraceInfo& info, bool has_tsc,
                                      bool timed);

}  // namespace hodo::trace
