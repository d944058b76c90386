// What /proc shows of a blocked thread, without stopping it. It needs the right to attach a debugger.
#pragma once

#include <optional>
#include <span>

#include "perfdata/format.hpp"

namespace hodo::recorder {

struct BlockedThread {
  perfdata::ThreadLook look;
  RuntimeAddress stack_pointer{};
  RuntimeAddress program_counter{};
  std::size_t stack_size = 0;  ///< 0 if its stack could not be read.
  bool was_refused = false;
};

/// Copies its stack into `stack`. Nothing if it has ended. If it is running, or woke meanwhile, the cause is
/// `runnable`.
[[nodiscard]] std::optional<BlockedThread> look_at_thread(Pid pid, Tid tid, std::span<std::byte> stack);

/// As in a ThreadLook.
[[nodiscard]] std::uint64_t run_delay_of(Pid pid, Tid tid);

}  // namespace hodo::recorder
