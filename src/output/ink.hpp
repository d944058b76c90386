// Styles for text on a terminal.
#pragma once

#include <string_view>

namespace hodo::output {

inline constexpr std::string_view bold_ink = "\x1b[1m";
inline constexpr std::string_view faint_ink = "\x1b[2m";
inline constexpr std::string_view hot_ink = "\x1b[31m";
inline constexpr std::string_view warm_ink = "\x1b[33m";
inline constexpr std::string_view kernel_ink = "\x1b[36m";
inline constexpr std::string_view plain_ink = "\x1b[0m";

/// The shares from which a row is drawn hot, and warm.
inline constexpr double hot_share = 0.05;
inline constexpr double warm_share = 0.005;

}  // namespace hodo::output
