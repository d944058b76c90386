#pragma once

#include <string_view>

#include "events/cpu_id.hpp"

namespace hodo::events {

/// Whether a key of mapfile.csv means this CPU. For x86 it is VENDOR-FAMILY-MODEL and perhaps the stepping, with
/// Intel's wildcards or perf's alternatives, classes and '+'. For Arm it is a MIDR, which also means all later
/// revisions.
[[nodiscard]] bool matches_cpu(std::string_view key, const CpuId& cpu);

}  // namespace hodo::events
