#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hodo::regions {

/// A selector lists thread numbers (in order of first marker), ranges of them, "tid=N" and name patterns, such as
/// "0,2-3,worker*". An empty one selects all.
[[nodiscard]] bool selects(std::string_view selector, std::uint32_t number, int tid, const std::string& name);

/// Throws a UsageError if a part of it can select nothing.
void check_selector(std::string_view selector);

}  // namespace hodo::regions
