#pragma once

#include <cstdint>
#include <string_view>

namespace hodo::symbols {

/// A named range of code or data. It lives as long as its table, so its address serves as its identity.
struct Symbol {
  std::uint64_t start = 0;  ///< An ELF address, a kallsyms address or a JIT's run-time address, as its table has it.
  std::uint64_t size = 0;
  std::string_view name;  ///< As stored; see `demangle`.

  [[nodiscard]] bool contains(std::uint64_t address) const { return address - start < size; }
};

struct SourceLine {
  std::string_view file;   ///< The whole path; empty if unknown.
  std::uint32_t line = 0;  ///< 0 for code that belongs to no one line.

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

/// One of the functions that an instruction belongs to.
struct SourceFrame {
  std::string_view function;  ///< As stored; see `demangle`. Empty if unknown.
  SourceLine position;        ///< Of the instruction in the innermost frame, and of the inlined call in the others.
};

}  // namespace hodo::symbols
