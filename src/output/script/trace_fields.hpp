#pragma once

#include "output/script/fields.hpp"
#include "trace/input/trace_info.hpp"
#include "trace/samples/sample_block.hpp"

// The fields of samples made from a processor trace, each as perf script prints it.

namespace hodo::output::script {

/// Whether the event is of single branches, whose `addr` is the target.
[[nodiscard]] bool is_branch_event(const perf_event_attr& attr);

/// `trace` is null for a recorded sample.
void append_flags(TextBuffer& out, const replay::TraceDetail* trace);
/// The function that a branch calls or returns from, indented by its depth.
void append_call(TextBuffer& out, const replay::Sample& sample, const replay::Frame& target, FieldSet fields,
                 std::size_t dso_width);
/// What a power, PTWRITE or similar event says.
void append_payload(TextBuffer& out, const replay::TraceSample& sample, const replay::TraceInfo& info);
void append_ipc(TextBuffer& out, const replay::TraceDetail& trace);
void append_instruction(TextBuffer& out, const replay::TraceDetail& trace, FieldSet fields);
void append_trace_error(TextBuffer& out, const replay::TraceSample& error, Cpu cpu, Pid pid, Tid tid);

}  // namespace hodo::output::script
