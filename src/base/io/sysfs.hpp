// The small files of /sys, /proc and tracefs.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hodo {

/// A one-value file of sysfs or tracefs, without its newline.
[[nodiscard]] std::optional<std::string> read_attribute(const std::string& path);

/// A file such as "0,2-3"; nothing if it is absent or malformed.
[[nodiscard]] std::optional<std::vector<int>> read_cpu_list(const std::string& path);

[[nodiscard]] bool is_readable(const std::string& path);

/// Whether `name` can only mean an entry of a folder, and not a path that leads elsewhere.
[[nodiscard]] bool is_entry_name(std::string_view name);

}  // namespace hodo
