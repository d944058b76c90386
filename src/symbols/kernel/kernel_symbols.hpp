#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/core/ids.hpp"
#include "symbols/binary.hpp"
#include "symbols/contents.hpp"
#include "symbols/kernel/kallsyms.hpp"
#include "symbols/symbol_table.hpp"

namespace hodo::symbols {

/// The names of a kernel and its modules. Each boot loads them at other addresses, so a recorded address becomes one
/// of this table's by adding its mapping's slide (which may wrap). Every call is thread-safe.
class KernelSymbols {
 public:
  /// From text in the form of /proc/kallsyms. With a `vmlinux`, which must outlive the result, there are source lines
  /// too, and the text may be empty.
  explicit KernelSymbols(Contents kallsyms, const Binary* vmlinux = nullptr);

  /// Whether no address has a name, as when the kernel shows them all as zero.
  [[nodiscard]] bool empty() const { return table_.entries().empty() && vmlinux_ == nullptr; }

  /// For the mapping "[kernel.kallsyms]_text", `reference` is "_text" and `recorded` the mapping's page offset.
  /// 0 if either is unknown.
  [[nodiscard]] std::uint64_t slide(std::string_view reference, RuntimeAddress recorded) const;
  /// `module` is the mapping's name: "[ext4]" or a path such as ".../ext4.ko.xz". Nothing if it is not in the table.
  [[nodiscard]] std::optional<std::uint64_t> module_slide(std::string_view module, RuntimeAddress start,
                                                          std::uint64_t size) const;

  [[nodiscard]] const Symbol* symbol_at(std::uint64_t address) const;
  [[nodiscard]] const Symbol* symbol_named(std::string_view name) const;

  /// Null unless one was found. It has the kernel's code, lines and inlined frames.
  [[nodiscard]] const Binary* vmlinux() const { return vmlinux_; }
  [[nodiscard]] ElfAddress vmlinux_address(std::uint64_t address) const { return ElfAddress{address + vmlinux_slide_}; }

  /// Adds the lines that could not be read.
  void add_warnings(Ledger& ledger) const;

 private:
  Contents text_;
  KallsymsReader lines_;
  SymbolTable table_;
  std::unordered_map<std::string_view, std::uint64_t> module_starts_;
  const Binary* vmlinux_;
  std::uint64_t vmlinux_slide_ = 0;
};

}  // namespace hodo::symbols
