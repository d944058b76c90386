#include "base/io/sysfs.hpp"

#include <unistd.h>

#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo {

std::optional<std::string> read_attribute(const std::string& path) {
  const auto text = try_read_file(path);
  if (!text) return std::nullopt;
  // A hybrid CPU's driver reports the length of all core types' values, and pads its own with NULs.
  return std::string{trim(std::string_view{*text}.substr(0, text->find('\0')))};
}

std::optional<std::vector<int>> read_cpu_list(const std::string& path) {
  const auto text = read_attribute(path);
  if (!text) return std::nullopt;
  return parse_number_list(*text);
}

bool is_readable(const std::string& path) { return ::access(path.c_str(), R_OK) == 0; }

bool is_entry_name(std::string_view name) {
  return !name.empty() && name.front() != '.' && name.find('/') == std::string_view::npos;
}

}  // namespace hodo
