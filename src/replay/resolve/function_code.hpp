#pragma once

#include "replay/resolve/names.hpp"

namespace hodo::replay {

/// A sampled function's instructions and their source, be it in a binary, in the kernel or generated at run time.
/// Offsets count from the function's start.
class FunctionCode {
 public:
  /// The symbol is that of a Location in the module.
  FunctionCode(const Names& names, const Module& module, const symbols::Symbol& symbol);

  /// Empty if they are not at hand, as for a kernel with no vmlinux.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  /// As a disassembler of the binary would show it.
  [[nodiscard]] std::uint64_t start() const { return start_; }
  /// Null for generated code, and for a kernel with no vmlinux.
  [[nodiscard]] const symbols::Binary* binary() const { return binary_; }

  [[nodiscard]] symbols::SourceLine line_at(std::uint64_t offset) const;
  /// The line of the function itself from which this code was inlined; empty if it was not.
  [[nodiscard]] symbols::SourceLine call_site_at(std::uint64_t offset) const;

 private:
  const symbols::Binary* binary_ = nullptr;
  const symbols::JitFunction* generated_ = nullptr;
  std::uint64_t start_;
  Bytes bytes_;
};

}  // namespace hodo::replay
