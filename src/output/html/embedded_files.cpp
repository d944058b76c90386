#include "output/html/embedded_files.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace hodo::output {

std::string_view embedded_file(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> files[] = {
#include "embedded/html.inc"
  };
  for (const auto& [file_name, text] : files) {
    if (file_name == name) return text;
  }
  throw std::logic_error{"no embedded file " + std::string{name}};
}

}  // namespace hodo::output
