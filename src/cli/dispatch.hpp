#pragma once

#include <span>
#include <string>

namespace hodo::cli {

/// Runs the command that `words` names, prints any error, and returns the exit status.
[[nodiscard]] int dispatch(std::span<const std::string> words);

}  // namespace hodo::cli
