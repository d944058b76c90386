#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/io/unique_fd.hpp"

namespace hodo::recorder {

/// Commands from another process, one a line, in the protocol of `perf record --control`.
class Control {
 public:
  enum class Command : std::uint8_t { enable, disable, stop, ping, snapshot, unknown };

  /// `where` is "fifo:COMMANDS[,ACKS]", "fd:COMMANDS[,ACKS]", or empty for no control.
  explicit Control(const std::string& where);

  /// Readable when `receive` has work; -1 if there is no control, or its writers have gone.
  [[nodiscard]] int fd() const { return commands_.get(); }
  void receive();
  /// The next whole command that was received.
  [[nodiscard]] std::optional<Command> next();
  /// Says that the last command has taken effect.
  void acknowledge() const;

 private:
  UniqueFd commands_;
  UniqueFd acknowledgements_;
  std::string received_;
};

}  // namespace hodo::recorder
