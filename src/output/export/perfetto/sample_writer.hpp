#pragma once

#include "output/export/perfetto/packets.hpp"
#include "store/sample_table.hpp"

namespace hodo::output::perfetto {

/// Writes the samples that have times, with their stacks, and returns their number. Each event has a counter on each
/// CPU that rises by its samples' periods.
std::uint64_t write_samples(Packets& packets, const store::SampleTable& table);

}  // namespace hodo::output::perfetto
