// Measuring by environment variables, with the results written when the program exits.
#pragma once

#include <string>
#include <string_view>

namespace hodo::regions {

class Process;

/// Anything but "", 0, no, off or false.
[[nodiscard]] bool means_on(std::string_view setting);
/// Whether a variable has such a value.
[[nodiscard]] bool is_switched_on(const char* name);

/// Starts measuring if HODO_REGIONS, or one of the variables that say what to measure, is set. Throws an Error.
void start_as_environment_says(Process& process);

}  // namespace hodo::regions
