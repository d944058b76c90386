#pragma once

#include "base/ledger.hpp"

namespace hodo::cli {

/// If no sample was selected, prints the warnings that may tell why, such as a cut file, and throws the cause.
void explain_if_empty(const Ledger& ledger, std::string_view source);

}  // namespace hodo::cli
