#pragma once

#include <string_view>

#include "base/io/output.hpp"
#include "results/result.hpp"

namespace hodo::output {

/// Counts, metrics, regions and warnings as text that is both OpenMetrics and Prometheus's own format.
/// A value that is not known has no sample. `source` names the result in a label.
void write_openmetrics(Output& out, const results::StatResult& result, std::string_view source);

}  // namespace hodo::output
