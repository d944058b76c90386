#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernel/attendant.hpp"
#include "kernel/family.hpp"
#include "kernel/signals.hpp"

namespace hodo::recorder {

/// The command that a recording runs, if it has one, and how it is brought to an end.
class Workload {
 public:
  /// Forks, but holds the command until `release`.
  Workload(const std::vector<std::string>& command, const kernel::ChildOptions& options);

  /// -1 without a command.
  [[nodiscard]] pid_t pid() { return family_ ? family_->command().pid() : -1; }
  /// Readable once the command has ended; -1 without one.
  [[nodiscard]] int fd() { return family_ ? family_->command().pidfd() : -1; }
  /// Null without a command.
  [[nodiscard]] kernel::Family* family() { return family_ ? &*family_ : nullptr; }
  /// As kernel::Child::release, but by the attendant if there is one.
  void release(kernel::Attendant* attendant, const std::function<void()>& attend);
  /// Passes on a signal that asks the recorder to end.
  void interrupt(kernel::CaughtSignal signal);

  /// The status, as a shell would give it, if the command has ended by itself and not at an interrupt.
  [[nodiscard]] std::optional<int> own_status();

  /// If the command still runs, or the recording was cut short, ends it and what it started: with SIGTERM, and after a
  /// further interrupt or some seconds with SIGKILL. Returns its status as a shell would. Being ended only because the
  /// recording was over is no failure.
  int end(kernel::SignalWatch& signals, bool was_cut_short);

 private:
  std::optional<kernel::Family> family_;
  bool released_ = false;
  int interrupted_by_ = 0;
};

/// Whether a signal that the recorder watches asks it to end.
[[nodiscard]] bool asks_to_end(kernel::CaughtSignal signal);

}  // namespace hodo::recorder
