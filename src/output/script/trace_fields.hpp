#pragma once

#include "output/script/fields.hpp"
#include "store/sinks.hpp"

// The fields of samples made from a processor trace, each as perf script prints it.

namespace hodo::output::script {

void append_flags(TextBuffer& out, const store::Sample& sample);
/// The function that a branch calls or returns from, indented by its depth.
void append_call(TextBuffer& out, const store::Sample& sample, FieldSet fields, std::size_t dso_width);
void append_trace_error(TextBuffer& out, const store::Gap& gap);

// These need the sample's Execution.

/// What a power, PTWRITE or similar event says.
void append_payload(TextBuffer& out, const store::Sample& sample);
void append_ipc(TextBuffer& out, const store::Execution& execution);
void append_instruction(TextBuffer& out, const store::Sample& sample, FieldSet fields);

}  // namespace hodo::output::script
