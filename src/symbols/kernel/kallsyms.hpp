#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text/lines.hpp"

namespace hodo::symbols {

struct KallsymsLine {
  static constexpr char end_of_last = '/';  ///< The type of a line of ours that stands for those left out.

  std::uint64_t address = 0;
  char type = 0;  ///< As for nm: 'T' is global code.
  std::string_view name;
  std::string_view module;
};

/// Reads lines such as "ffffffffc0a01000 t ext4_read\t[ext4]", as the kernel writes them, and counts any others.
class KallsymsReader {
 public:
  explicit KallsymsReader(std::string_view text) : lines_{text} {}

  /// Null at the end. Valid until the next call.
  [[nodiscard]] const KallsymsLine* next();

  [[nodiscard]] std::uint64_t line_count() const { return lines_.number(); }
  [[nodiscard]] std::uint64_t malformed_lines() const { return malformed_lines_; }
  [[nodiscard]] std::uint64_t first_malformed_line() const { return first_malformed_line_; }

 private:
  [[nodiscard]] bool take_usual_line();

  LineReader lines_;
  KallsymsLine line_;
  std::uint64_t malformed_lines_ = 0;
  std::uint64_t first_malformed_line_ = 0;
};

}  // namespace hodo::symbols
