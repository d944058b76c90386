// A StatResult as one table with a heading, whatever was measured.
#pragma once

#include "base/io/output.hpp"
#include "results/result.hpp"

namespace hodo::results {

void write_csv_heading(Output& out);
void write_csv_rows(Output& out, const Interval& interval);
/// All but its intervals.
void write_csv_rows(Output& out, const StatResult& result);

}  // namespace hodo::results
