// Waiting for whatever ends a measurement.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "base/ledger.hpp"
#include "counting/subject.hpp"
#include "kernel/family.hpp"
#include "kernel/signals.hpp"

namespace hodo::counting {

class Ending {
 public:
  using Clock = std::chrono::steady_clock;

  /// With a `family`, only the end of its command ends the measurement, or with `waits_for_children` that of all its
  /// processes. Signals are passed on to the command. `signals` includes SIGCHLD.
  Ending(const Subject& subject, kernel::Family* family, bool waits_for_children, kernel::SignalWatch& signals);

  /// Makes wait_until() also wake when one of these is readable, and call `attend` whenever it wakes.
  void also_attend(const std::vector<int>& descriptors, std::function<void()> attend);
  /// A Tracer collects the processes that end; its `service` is among what is attended to.
  void leave_orphans_to_tracer() { collects_orphans_ = false; }
  /// May return early.
  void wait_until(std::optional<Clock::time_point> deadline);

  [[nodiscard]] bool reached() const { return reached_; }
  [[nodiscard]] bool interrupted() const { return interrupted_; }

  /// Terminates what is still running of the command, and kills it if it then lingers.
  void terminate_command(Ledger& ledger);

 private:
  void take_signals();

  kernel::Family* family_;
  bool waits_for_children_;
  kernel::SignalWatch& signals_;
  std::vector<pollfd> watched_;  ///< The signals, each process whose end we await, then the rest.
  std::vector<UniqueFd> pidfds_;
  std::size_t processes_ = 0;
  std::vector<int> threads_;
  std::vector<std::function<void()>> attendants_;
  bool collects_orphans_ = true;
  bool reached_ = false;
  bool interrupted_ = false;
};

}  // namespace hodo::counting
