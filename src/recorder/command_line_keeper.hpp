#pragma once

#include <memory>

#include "perfdata/write/sink.hpp"
#include "recorder/settings.hpp"

namespace hodo::recorder {

/// Notes the arguments of each process that starts a program. The kernel reports only its name, so they are read from
/// /proc, and a process that has ended by then goes without. `settings` must outlive the result.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_command_line_keeper(std::unique_ptr<perfdata::Sink> next,
                                                                       const Settings& settings);

}  // namespace hodo::recorder
