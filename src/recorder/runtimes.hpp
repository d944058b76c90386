// Java, Node.js, .NET and Python name their generated code only when asked.
#pragma once

#include <string>
#include <vector>

#include "recorder/settings.hpp"

namespace hodo::recorder {

enum class Runtimes : std::uint8_t { command, all, none };

struct RuntimeSupport {
  std::vector<std::string> environment;  ///< "NAME=value", for the command.
  std::vector<std::string> notices;
  bool needs_unwinding = false;  ///< It keeps no frame pointers.
};

/// Turns on a runtime's support for perf, through the command's arguments or its environment, unless the user has set
/// it. For one that is running already, it says what to do.
[[nodiscard]] RuntimeSupport enable_runtime_support(Runtimes which, Settings& settings);

}  // namespace hodo::recorder
