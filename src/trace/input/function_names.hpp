#pragma once

#include <string_view>

#include "pt/code.hpp"
#include "symbols/binary.hpp"

namespace hodo::trace {

/// The function around `address`, which is at `offset` in the file `module`; `binary` is null if that is unreadable.
/// Where there is no symbol, the unwind table still tells where the function starts.
[[nodiscard]] pt::FunctionName function_in(const symbols::Binary* binary, std::string_view module, pt::Address address,
                                           FileOffset offset);

}  // namespace hodo::trace
