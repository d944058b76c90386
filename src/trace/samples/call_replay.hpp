#pragma once

#include "replay/scan/session.hpp"
#include "trace/input/trace_input.hpp"

namespace hodo::trace {

/// Follows the calls in a trace that has time. What was lost goes in the session's notes.
void replay_calls(replay::Session& session, const TraceInput& input, store::CallSink& sink);

}  // namespace hodo::trace
