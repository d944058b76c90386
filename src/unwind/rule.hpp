#pragma once

#include <cstdint>
#include <vector>

#include "base/core/bytes.hpp"

namespace hodo::unwind {

/// DWARF numbers the general registers below this on x86-64 and arm64.
inline constexpr unsigned register_count = 33;

/// How to find a register's value in the caller, or the canonical frame address (CFA).
struct Recipe {
  enum class Kind : std::uint8_t {
    unchanged,
    undefined,
    at_offset,      ///< In memory at CFA + offset.
    is_offset,      ///< CFA + offset.
    from_register,  ///< `source` + offset.
    at_expression,
    is_expression,
  };

  Kind kind = Kind::unchanged;
  std::uint8_t target = 0;
  std::uint8_t source = 0;
  std::int64_t offset = 0;
  Bytes expression;
};

/// One row of a call frame table, reduced to the registers that change.
struct Rule {
  enum class Kind : std::uint8_t { missing, call, signal, outermost, invalid };

  Kind kind = Kind::missing;
  std::uint8_t return_register = 0;
  Recipe cfa;
  std::vector<Recipe> registers;
};

}  // namespace hodo::unwind
