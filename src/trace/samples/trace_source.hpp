#pragma once

#include <functional>

#include "replay/scan/session.hpp"
#include "trace/input/itrace.hpp"

namespace hodo::trace {

class Schedule;
class Selection;
class TraceInput;

/// What a scan without sinks does with the trace. The selection is the scan's filter, or null if that accepts all.
using ExactCount = std::function<void(const Schedule&, Selection*)>;

/// Makes a session's Intel PT trace a source of samples and calls, and adds its events. Returns the trace, which lives
/// as long as the session, or null if there is none. Throws an Error if it cannot be decoded and is not optional.
const TraceInput* add_trace_source(replay::Session& session, ItraceOptions options, ExactCount count = {});

}  // namespace hodo::trace
