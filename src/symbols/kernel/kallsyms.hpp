#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace hodo::symbols {

struct KallsymsLine {
  std::uint64_t address = 0;
  char type = 0;  ///< As for nm: 'T' is global code.
  std::string_view name;
  std::string_view module;
};

/// "ffffffffc0a01000 t ext4_read\t[ext4]", as the kernel writes it. Nothing for any other line.
[[nodiscard]] std::optional<KallsymsLine> parse_kallsyms_line(std::string_view text);

}  // namespace hodo::symbols
