// `hodo topology`.
#pragma once

#include "base/io/output.hpp"
#include "events/machine.hpp"
#include "events/machine_parts.hpp"

namespace hodo::output {

void write_topology_text(Output& out, const events::Machine& machine, const events::MachineParts& parts);
void write_topology_json(Output& out, const events::Machine& machine, const events::MachineParts& parts);
/// A row for each core, cache and memory node.
void write_topology_csv(Output& out, const events::MachineParts& parts);

}  // namespace hodo::output
