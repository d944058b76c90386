#pragma once

#include <string>

#include "base/ledger.hpp"

namespace hodo::symbols {

/// Copies the running kernel's code, as it has patched it, and its symbols to the FileCache. Returns the copy's name.
/// A failure is a warning, and gives "".
[[nodiscard]] std::string save_kernel(Ledger& ledger);

}  // namespace hodo::symbols
