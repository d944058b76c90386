#pragma once

#include "pt/leg.hpp"
#include "trace/summary/function_table.hpp"

namespace hodo::trace {

/// Appends the legs of a step, as the graph of blocks would have given them. Its last run ends the last of them.
/// Without `functions` they have only counts and times.
void add_legs(const pt::Step& step, const pt::CodeSource& code, FunctionCache* functions, pt::LegList& legs);

}  // namespace hodo::trace
