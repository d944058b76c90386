#pragma once

#include <string_view>

#include "perfdata/format.hpp"

namespace hodo::perfdata {

/// "lock", "sleep" and so on.
[[nodiscard]] std::string_view name_of(WaitCause cause);

/// What a thread waits for in a system call or a kernel function of this name; `unknown` if the name does not tell.
[[nodiscard]] WaitCause cause_by_name(std::string_view name);
/// Whether that is one of those that wait for any of several descriptors, or for a time.
[[nodiscard]] bool is_polling(std::string_view name);

}  // namespace hodo::perfdata
