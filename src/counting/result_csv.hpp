// A StatResult as one table with a heading, whatever was measured.
#pragma once

#include "base/io/output.hpp"
#include "counting/result.hpp"

namespace hodo::counting {

void write_csv_heading(Output& out);
void write_csv_rows(Output& out, const Interval& interval);
/// All but its intervals.
void write_csv_rows(Output& out, const StatResult& result);

}  // namespace hodo::counting
