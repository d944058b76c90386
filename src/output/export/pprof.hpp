#pragma once

#include "base/io/output.hpp"
#include "profile/profile.hpp"

namespace hodo::output {

/// pprof's gzipped protocol buffer, fully symbolized. Each event gives two sample types, its samples and its period,
/// and `event`'s period is the default. Group keys become labels. The profile should have Detail::addresses.
void write_pprof(Output& out, const profile::Profile& profile, std::size_t event);

}  // namespace hodo::output
