#pragma once

#include "unwind/machine_state.hpp"

namespace hodo::unwind {

/// The value of a DWARF expression (DWARF 5, section 2.5), with `pushed` on its stack at the start. Nothing if it is
/// invalid, runs too long, or needs what the state lacks.
[[nodiscard]] std::optional<std::uint64_t> evaluate(Bytes expression, const MachineState& state,
                                                    std::optional<std::uint64_t> pushed);

}  // namespace hodo::unwind
