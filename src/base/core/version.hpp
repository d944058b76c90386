#pragma once

#include <string_view>

namespace hodo {

[[nodiscard]] std::string_view version();

}  // namespace hodo
