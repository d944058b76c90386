#pragma once

#include "base/io/output.hpp"
#include "perfdata/recording.hpp"

namespace hodo::output::script {

/// "PERF_RECORD_COMM exec: ls:12/12", and a newline.
void append_record(TextBuffer& out, const perfdata::RecordView& record);

/// Every record in the order of the file, with its bytes.
void dump_records(Output& out, const perfdata::Recording& recording);

}  // namespace hodo::output::script
