#pragma once

#include "pt/filters.hpp"

namespace hodo::trace {

/// The pt::FilterSymbolLookup for this machine's files and running kernel. Throws an Error if they cannot be read.
[[nodiscard]] std::vector<pt::FilterSymbol> find_filter_symbols(std::string_view file, std::string_view name);

}  // namespace hodo::trace
