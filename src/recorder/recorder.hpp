#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.hpp"
#include "kernel/attendant.hpp"
#include "perfdata/write/sink.hpp"
#include "recorder/settings.hpp"

namespace hodo::recorder {

struct Hooks {
  /// Gets each choice that is made for the user, such as the default event.
  std::function<void(std::string_view)> notice{};
  /// Called ten times a second, after a commit. False ends the recording. `close_books` gives the sink the samples
  /// and the counts up to now.
  std::function<bool(const std::function<void()>& close_books)> keep_going{};
  /// Called for SIGUSR2, and for the control command `snapshot`.
  std::function<void()> snapshot{};
  /// Called once the sink is finished, while interrupts are still held back and before the command is ended.
  std::function<void()> finished{};
  std::vector<std::string> environment{};  ///< "NAME=value", for the command.
  std::vector<int> keep_open{};            ///< Descriptors that the command inherits.
  int stdout_fd = -1;                      ///< The command's standard output; -1 shares ours.
  kernel::Attendant* attendant = nullptr;
};

struct Outcome {
  int status = 0;  ///< The command's, as a shell reports it.
  std::uint64_t samples = 0;
  std::optional<std::uint64_t> trace_bytes;  ///< With an Intel PT event.
  std::size_t ring_count = 0;
  std::size_t ring_bytes = 0;
  /// What is known without reading the recording, which holds the same facts: loss, privilege and coverage.
  Ledger ledger;
  Ledger afterwards;  ///< What became known once the recording was finished.
};

/// Records until the command or the attached threads end, the duration is over, or an interrupt comes. Meanwhile it
/// blocks SIGINT, SIGTERM and a few more in the calling thread; any other thread must block them too.
/// Throws an Error for its own failures, after ending the command. The sink is not begun unless recording could start.
Outcome record(const Settings& settings, perfdata::Sink& sink, const Hooks& hooks = {});

}  // namespace hodo::recorder
