#pragma once

#include <cstdlib>
#include <string_view>

namespace hodo {

/// Empty if the variable is not set, and in a set-user-id program, which must not take orders from its caller.
[[nodiscard]] inline std::string_view environment_value(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace hodo
