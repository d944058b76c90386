#pragma once

#include <cstddef>

#include "base/io/output.hpp"
#include "base/ledger.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::output {

enum class TraceSort { instructions, calls, inclusive, exclusive };

struct TraceView {
  double nanoseconds_per_tick = 0;  ///< 0 if unknown; then no time is shown.
  bool has_profile = true;
  TraceSort sort = TraceSort::instructions;
  std::size_t text_rows = 0;  ///< The most functions in text; 0 for all.
  bool full_names = false;
};

void write_trace_text(Output& out, const trace::Summary& summary, const TraceView& view);
void write_trace_json(Output& out, const trace::Summary& summary, const TraceView& view, const Ledger& ledger);
/// One row a function; without a profile, one row of totals.
void write_trace_csv(Output& out, const trace::Summary& summary, const TraceView& view);

}  // namespace hodo::output
