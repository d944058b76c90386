#pragma once

#include <string>

#include "base/core/ids.hpp"

namespace hodo::store {

/// How one thread spent the time that was recorded and selected.
struct ThreadTime {
  Pid pid = no_pid;
  Tid tid = no_tid;
  std::string comm;
  std::uint64_t wall_ns = 0;
  std::uint64_t off_cpu_ns = 0;
  std::uint64_t runnable_ns = 0;   ///< The part of `off_cpu_ns` for which it was ready to run.
  std::uint64_t preempted_ns = 0;  ///< The part of that for which it had not been blocked.
  std::uint64_t waits = 0;
  // Of its recorded life, whatever was selected.
  Timestamp start{};
  Timestamp end{};
  Tid started_by = no_tid;
  Pid parent = no_pid;         ///< Of its process.
  std::string command_line{};  ///< Of its process, if recorded.
  std::string label{};         ///< For a main thread, its process's step; otherwise `comm`.

  [[nodiscard]] std::uint64_t on_cpu_ns() const { return wall_ns - off_cpu_ns; }
  [[nodiscard]] std::uint64_t blocked_ns() const { return off_cpu_ns - runnable_ns; }
};

struct AllThreadsTime {
  std::uint64_t count = 0;
  std::uint64_t on_cpu_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::uint64_t blocked_ns = 0;
};

}  // namespace hodo::store
