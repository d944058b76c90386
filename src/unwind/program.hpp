#pragma once

#include "unwind/entries.hpp"
#include "unwind/rule.hpp"

namespace hodo::unwind {

/// Runs a description's call frame instructions (DWARF 5, section 6.4.2) up to `address`.
[[nodiscard]] Rule run_program(const Description& description, ElfAddress address);

}  // namespace hodo::unwind
