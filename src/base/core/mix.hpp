#pragma once

#include "base/core/ids.hpp"

namespace hodo {

/// A hash of two words in one multiplication, for where each frame of a stack is hashed.
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  const Uint128 product = Uint128{first ^ 0x9E3779B97F4A7C15} * (second ^ 0xD6E8FEB86659FD93);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

}  // namespace hodo
