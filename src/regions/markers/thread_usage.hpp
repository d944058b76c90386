// The scheduler's own accounts of a thread. They need no descriptor and no locked memory, so they stand in for the
// commonest software events when a program has more threads than those resources allow.
#pragma once

#include <cstdint>
#include <optional>

#include "regions/arena/layout.hpp"

namespace hodo::regions {

/// The calling thread's count so far, by one system call; nothing if the scheduler keeps no such count. Its clock
/// differs from task-clock only in leaving out time that a hypervisor took.
[[nodiscard]] std::optional<std::uint64_t> thread_usage(const CounterPlan& counter) noexcept;

}  // namespace hodo::regions
