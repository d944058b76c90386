#pragma once

#include <chrono>
#include <cstdint>

#include "cli/live_wait.hpp"
#include "regions/control/remote.hpp"

namespace hodo::cli {

struct RegionsTopOptions {
  std::chrono::nanoseconds delay{};
  std::uint64_t iterations = 0;  ///< 0 is no limit.
  bool per_thread = false;
};

/// Shows a table of the process's regions until the user quits or the measuring ends. False if the process has ended.
[[nodiscard]] bool watch_regions(regions::RemoteProcess& process, LiveWait& wait, const RegionsTopOptions& options);

}  // namespace hodo::cli
