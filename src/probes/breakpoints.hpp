// An ordinary user's probes are the processor's breakpoints, which need addresses where uprobes take files.
#pragma once

#include <linux/perf_event.h>

#include <span>

#include "kernel/child.hpp"
#include "probes/sites.hpp"

namespace hodo::probes {

inline constexpr std::size_t breakpoint_count = 4;

/// One for each place. Nothing unless the process has them all mapped.
[[nodiscard]] std::optional<std::vector<RuntimeAddress>> addresses_in(Pid pid,
                                                                      std::span<const std::span<const Site>> places);

[[nodiscard]] perf_event_attr breakpoint_attr(RuntimeAddress address);

/// Releases the child, and stops it at each system call until `try_to_set` succeeds, or for two seconds at most.
void release_until_set(kernel::Child& child, const std::function<bool()>& try_to_set);

}  // namespace hodo::probes
