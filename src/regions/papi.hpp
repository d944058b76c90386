// Regions as PAPI's high-level interface asks for them and writes them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "counting/event_set.hpp"
#include "results/result.hpp"

namespace hodo::regions {

/// The events of a list such as PAPI_EVENTS holds, and then the metric `groups`. The former count user mode, unless
/// they say otherwise or happen only in the kernel. A name that no table knows is left out, with a warning.
[[nodiscard]] counting::EventSet papi_event_set(const events::Resolver& resolver, std::string_view list,
                                                const std::vector<std::string>& groups);

/// Writes this rank's file, which both we and PAPI's script can read. The script sums the folder, so one that was last
/// written before the program `began` is first renamed.
void write_papi_output(const std::filesystem::path& folder, std::filesystem::file_time_type began,
                       const results::StatResult& result);

}  // namespace hodo::regions
