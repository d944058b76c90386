#pragma once

#include <string>
#include <string_view>

#include "metrics/definition.hpp"

namespace hodo::metrics {

inline constexpr std::size_t max_group_events = 1'000;
inline constexpr std::size_t max_group_metrics = 1'000;
inline constexpr std::size_t max_group_file_size = 1 << 20;

/// Reads LIKWID's group format. The group is named after the file, up to its first dot. Throws an
/// Error that names the file and line.
[[nodiscard]] GroupDefinition parse_group_file(std::string_view text, const std::string& file_name);

}  // namespace hodo::metrics
