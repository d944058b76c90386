#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/core/text_buffer.hpp"

namespace hodo {

/// The CPUs this process may run on, up to a number past which memory bandwidth is the limit.
[[nodiscard]] unsigned default_thread_count();

/// Calls `task(worker, index)` for each index below `count`, handed out in rising order to up to `workers` threads,
/// the caller among them. The first exception ends the work and is rethrown.
void parallel_for(unsigned workers, std::size_t count, const std::function<void(unsigned, std::size_t)>& task);

/// Like parallel_for, for tasks that make text: `consume` gets each task's text in order of index, one call at a time.
/// At most two texts a worker exist at once, however slow `consume` is.
void parallel_text(unsigned workers, std::size_t count,
                   const std::function<void(unsigned, std::size_t, TextBuffer&)>& task,
                   const std::function<void(std::string_view)>& consume);

}  // namespace hodo
