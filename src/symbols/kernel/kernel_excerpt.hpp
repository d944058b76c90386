#pragma once

#include <span>
#include <string>
#include <vector>

#include "symbols/contents.hpp"

namespace hodo::symbols {

/// Lines of kallsyms that name each of the addresses, and the byte before it, as the whole list does. Other functions
/// get no name from them.
[[nodiscard]] std::vector<std::string> kernel_excerpt(const Contents& kallsyms,
                                                      std::span<const std::uint64_t> addresses);

}  // namespace hodo::symbols
