#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hodo::recorder {

/// "read"; "syscall_999" for one that is newer than our headers.
[[nodiscard]] std::string system_call_name(std::int64_t number);
[[nodiscard]] std::optional<std::int64_t> system_call_number(std::string_view name);

}  // namespace hodo::recorder
