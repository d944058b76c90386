#pragma once

#include <hodo/regions.hpp>

#include "cli/flags/flags.hpp"

namespace hodo::cli {

/// --threads, --split-idle and --always-read, which `hodo stat --regions` and `hodo regions start` share.
void add_region_flags(Flags& flags, regions::Options& options);

/// --probe.
void add_probe_flag(Flags& flags, std::vector<std::string>& probes);

}  // namespace hodo::cli
