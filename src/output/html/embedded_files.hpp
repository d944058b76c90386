#pragma once

#include <string_view>

namespace hodo::output {

/// The text of a file of src/output/html, which the build puts into the program.
[[nodiscard]] std::string_view embedded_file(std::string_view name);

}  // namespace hodo::output
