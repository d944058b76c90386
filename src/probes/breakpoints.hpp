// An ordinary user's probes are the processor's breakpoints, which need addresses where uprobes take files.
#pragma once

#include <linux/perf_event.h>

#include <span>

#include "probes/sites.hpp"

namespace hodo::probes {

inline constexpr std::size_t breakpoint_count = 4;

/// One for each place. Nothing unless the process has them all mapped.
[[nodiscard]] std::optional<std::vector<RuntimeAddress>> addresses_in(Pid pid,
                                                                      std::span<const std::span<const Site>> places);

[[nodiscard]] perf_event_attr breakpoint_attr(RuntimeAddress address);

}  // namespace hodo::probes
