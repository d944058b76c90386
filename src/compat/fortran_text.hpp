// Fortran's strings have no NUL. They are padded with blanks, and their lengths follow all other arguments.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#define HODO_FORTRAN extern "C" [[gnu::visibility("default")]] void

namespace hodo::compat {

/// A copy for C that takes no heap memory, as markers pass their names through it.
class FortranText {
 public:
  FortranText(const char* text, std::size_t size) {
    const std::string_view padded{text, size};
    copy_[padded.copy(copy_.data(), std::min(padded.find_last_not_of(' ') + 1, copy_.size() - 1))] = '\0';
  }
  [[nodiscard]] const char* c_str() const { return copy_.data(); }

 private:
  std::array<char, 1025> copy_;
};

inline void to_fortran(std::string_view text, char* field, std::size_t size) {
  std::fill(field + text.copy(field, size), field + size, ' ');
}

}  // namespace hodo::compat
