#pragma once

#include "pt/instruction.hpp"

namespace hodo::pt {

/// Decodes the plain 64-bit instructions of which compiled code is mostly made, several times faster than Zydis. All
/// others give size 0. There must be `max_instruction_size` bytes.
[[nodiscard]] Instruction decode_common_instruction(const std::byte* bytes, Address address);

}  // namespace hodo::pt
