#pragma once

#include "output/export/perfetto/packets.hpp"
#include "store/sample_table.hpp"

namespace hodo::output::perfetto {

/// Writes the table's waits and calls of regions as slices, on tracks under their threads'. Returns how many.
std::uint64_t write_intervals(Packets& packets, const store::SampleTable& table);

}  // namespace hodo::output::perfetto
