#pragma once

#include <fnmatch.h>

#include <string>
#include <string_view>

namespace hodo::events {

/// Shell wildcards, without regard to letter case.
[[nodiscard]] inline bool matches_wildcard(std::string_view pattern, const std::string& name) {
  return ::fnmatch(std::string{pattern}.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

[[nodiscard]] inline bool has_wildcard(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

}  // namespace hodo::events
