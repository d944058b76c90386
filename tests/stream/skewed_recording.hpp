#pragma once

#include <string>

namespace hodo::test {

/// Writes what a processor with precise samples and branch records would of three threads in `program`. The event
/// "cycles" has branch stacks, and call chains that often begin elsewhere than the sampled address. The
/// event "instructions" has LBR call stacks.
void write_skewed_recording(const std::string& path, const std::string& program);

}  // namespace hodo::test
