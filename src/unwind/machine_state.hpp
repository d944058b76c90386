#pragma once

#include <array>
#include <optional>

#include "unwind/rule.hpp"

namespace hodo::unwind {

/// Registers by DWARF number, and the copy of the stack.
struct MachineState {
  std::array<std::uint64_t, register_count> values{};
  std::uint64_t known = 0;  ///< A bit for each register.
  std::uint64_t stack_start = 0;
  Bytes stack;

  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t number) const {
    return number < register_count && (known >> number & 1) != 0 ? std::optional{values[number]} : std::nullopt;
  }
  void set(unsigned number, std::optional<std::uint64_t> value) {
    values[number] = value.value_or(0);
    known = (known & ~(1ULL << number)) | std::uint64_t{value.has_value()} << number;
  }
  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address) const {
    const auto word = slice(stack, address - stack_start, 8);
    return word.empty() ? std::nullopt : std::optional{load<std::uint64_t>(word.data())};
  }
};

}  // namespace hodo::unwind
