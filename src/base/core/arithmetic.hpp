#pragma once

#include <algorithm>
#include <cstdint>

namespace hodo {

/// `value - part`, or 0 if the part is the larger.
[[nodiscard]] constexpr std::uint64_t less_by(std::uint64_t value, std::uint64_t part) {
  return value - std::min(value, part);
}

}  // namespace hodo
