#pragma once

#include "base/io/output.hpp"
#include "store/sample_table.hpp"

namespace hodo::output {

/// The Firefox Profiler's processed format: the samples of one event, and the table's waits and slow calls as markers.
void write_firefox_profile(Output& out, const store::SampleTable& table, const perfdata::Event& event,
                           std::string_view title);

}  // namespace hodo::output
