#include <string>
#include <vector>

#include "cli/dispatch.hpp"

namespace hodo::cli {
#define HODO_COMMAND(name) std::unique_ptr<Command> make_##name##_command();
#include "commands.inc"
#undef HODO_COMMAND
}  // namespace hodo::cli

int main(int argc, char** argv) {
  const std::vector<hodo::cli::CommandEntry> commands = {
#define HODO_COMMAND(name) {#name, hodo::cli::make_##name##_command},
#include "commands.inc"
  };
  return hodo::cli::dispatch(commands, std::vector<std::string>(argv + 1, argv + argc));
}
