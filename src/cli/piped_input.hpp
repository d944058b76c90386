#pragma once

#include <string_view>

namespace hodo::cli {

/// Looks without taking anything, so a shell loop keeps its lines. An idle pipe, such as a CI job's, is not waited for:
/// only one whose writer has just started, and for a moment any other if there is no file `alternative`.
[[nodiscard]] bool standard_input_has_recording(std::string_view alternative);

}  // namespace hodo::cli
