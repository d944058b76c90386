#pragma once

#include <span>

#include "cli/command.hpp"

namespace hodo::cli {

struct CommandEntry {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
};

/// A command, with its flags bound.
struct DeclaredCommand {
  explicit DeclaredCommand(const CommandEntry& entry) : command{entry.make()} { command->declare(flags); }

  std::unique_ptr<Command> command;
  Flags flags;
};

/// In the order that `hodo --help` lists them.
[[nodiscard]] std::span<const CommandEntry> all_commands();

}  // namespace hodo::cli
