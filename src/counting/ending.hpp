// Waiting for whatever ends a measurement.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "base/ledger.hpp"
#include "counting/subject.hpp"
#include "kernel/child.hpp"
#include "kernel/signals.hpp"

namespace hodo::counting {

class Ending {
 public:
  using Clock = std::chrono::steady_clock;

  /// With a `child`, only its exit ends the measurement, and signals are passed on to it.
  Ending(const Subject& subject, kernel::Child* child, kernel::SignalWatch& signals);

  /// Makes wait_until() also wake when one of these is readable, and call `attend` whenever it wakes.
  void also_attend(const std::vector<int>& descriptors, std::function<void()> attend);
  /// May return early.
  void wait_until(std::optional<Clock::time_point> deadline);

  [[nodiscard]] bool reached() const { return reached_; }
  [[nodiscard]] bool interrupted() const { return interrupted_; }

  /// Terminates a child that is still running, and kills it if it then lingers.
  void terminate_child(Ledger& ledger);

 private:
  void take_signals();

  kernel::Child* child_;
  kernel::SignalWatch& signals_;
  std::vector<pollfd> watched_;  ///< The signals, each process whose end we await, then the rest.
  std::vector<UniqueFd> pidfds_;
  std::size_t processes_ = 0;
  std::vector<int> threads_;
  std::function<void()> attend_ = [] {};
  bool reached_ = false;
  bool interrupted_ = false;
};

}  // namespace hodo::counting
