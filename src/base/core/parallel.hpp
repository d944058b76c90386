#pragma once

#include <cstddef>
#include <functional>

namespace hodo {

/// The CPUs this process may run on, up to a number past which memory bandwidth is the limit.
[[nodiscard]] unsigned default_thread_count();

/// Calls `task(worker, index)` for each index below `count`, handed out in rising order to up to `workers` threads,
/// the caller among them. The first exception ends the work and is rethrown.
void parallel_for(unsigned workers, std::size_t count, const std::function<void(unsigned, std::size_t)>& task);

}  // namespace hodo
