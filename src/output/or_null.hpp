#pragma once

#include <optional>
#include <string_view>

namespace hodo::output {

/// For a JSON field whose text is empty when it is not known.
[[nodiscard]] inline std::optional<std::string_view> text_or_null(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional{text};
}

}  // namespace hodo::output
