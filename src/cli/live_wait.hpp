#pragma once

#include <chrono>
#include <cstdint>

#include "base/core/ids.hpp"
#include "kernel/signals.hpp"

namespace hodo::cli {

/// Sleeps until the time is up, a key is pressed, a process ends or the user interrupts. While it lives, an interrupt
/// does not end this process.
class LiveWait {
 public:
  enum class Cause : std::uint8_t { time, key, process_ended, interrupt };

  explicit LiveWait(Pid pid);

  [[nodiscard]] Cause until(std::chrono::steady_clock::time_point deadline, int key_fd = -1);
  [[nodiscard]] Cause at_most(std::chrono::nanoseconds time) { return until(std::chrono::steady_clock::now() + time); }

 private:
  kernel::SignalWatch signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  UniqueFd process_;
};

}  // namespace hodo::cli
