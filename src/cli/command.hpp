#pragma once

#include <memory>
#include <string_view>

#include "cli/flags.hpp"

namespace hodo::cli {

inline constexpr int exit_ok = 0;
inline constexpr int exit_no_result = 1;
inline constexpr int exit_bad_usage = 2;
inline constexpr int exit_gate_failed = 3;

/// What `--help` and the manual page say, besides the flags.
struct Help {
  std::string_view summary;      ///< One line: "Count events while a command runs".
  std::string_view usage;        ///< After "hodo NAME": "[FLAGS] [--] COMMAND...".
  std::string_view description;  ///< Paragraphs, separated by a blank line.
  std::string_view examples;     ///< One command a line.
};

/// One subcommand. NAME_command.cpp defines `std::unique_ptr<Command> make_NAME_command()`.
class Command {
 public:
  virtual ~Command() = default;

  [[nodiscard]] virtual Help help() const = 0;
  /// Binds flags to members, and does nothing else.
  virtual void declare(Flags& flags) = 0;
  /// Returns the exit status. An Error gives status 1 and a UsageError 2.
  virtual int run() = 0;
};

struct CommandEntry {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
};

}  // namespace hodo::cli
