// What /proc says of a running process or thread. One that has ended, or is hidden, says nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/core/ids.hpp"

namespace hodo {

[[nodiscard]] std::vector<std::string> command_line_of(Pid pid);
[[nodiscard]] std::vector<std::string> own_command_line();

[[nodiscard]] std::optional<Pid> process_of(Tid thread);

/// The id by which a process knows itself, which in a container is not the one that we see.
[[nodiscard]] Pid innermost_pid(Pid pid);

}  // namespace hodo
