#pragma once

#include <span>
#include <string>

#include "perfdata/write/byte_builder.hpp"

namespace hodo::perfdata {

/// The section that lets readers name a tracepoint's fields. Each of `folders` is a tracepoint's folder in tracefs,
/// ending in events/SYSTEM/NAME. Throws if one is unreadable.
[[nodiscard]] ByteBuilder tracing_data(std::span<const std::string> folders);

}  // namespace hodo::perfdata
