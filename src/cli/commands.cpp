#include "cli/commands.hpp"

namespace hodo::cli {

// The build lists every NAME_command.cpp in commands.inc.
#define HODO_COMMAND(name) std::unique_ptr<Command> make_##name##_command();
#include "commands.inc"
#undef HODO_COMMAND

std::span<const CommandEntry> all_commands() {
  static constexpr CommandEntry commands[] = {
#define HODO_COMMAND(name) {#name, make_##name##_command},
#include "commands.inc"
#undef HODO_COMMAND
  };
  return commands;
}

}  // namespace hodo::cli
