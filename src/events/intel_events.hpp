#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/perf_tables.hpp"
#include "events/table_event.hpp"

namespace hodo::events {

/// Reads one of Intel's event files. Core events go to `core_pmu`.
/// Throws an Error that names the file and the event at fault.
[[nodiscard]] std::vector<TableEvent> parse_intel_events(std::string_view json, const std::string& file_name,
                                                         const std::string& core_pmu);

/// The same for perf's tables, which extend Intel's fields to other vendors.
[[nodiscard]] std::vector<TableEvent> read_perf_events(const PerfTables& tables);

}  // namespace hodo::events
