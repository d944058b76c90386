#pragma once

#include <vector>

#include "replay/history/history.hpp"
#include "store/thread_time.hpp"

namespace hodo::replay {

/// A time for which a thread was off its CPU.
struct Wait {
  Timestamp ran_from{};  ///< When the thread last came onto a CPU.
  Timestamp start{};
  std::uint64_t length_ns = 0;
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;
  bool preempted = false;
};

struct Waits {
  std::vector<Wait> waits;                 ///< Those of each thread are in order of time.
  std::vector<store::ThreadTime> threads;  ///< Longest-lived first.
};

/// From a recording's context-switch records.
[[nodiscard]] Waits find_waits(const perfdata::Recording& recording, const History& history);

}  // namespace hodo::replay
