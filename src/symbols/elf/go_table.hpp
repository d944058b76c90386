#pragma once

#include <optional>
#include <vector>

#include "symbols/elf/elf_file.hpp"
#include "symbols/symbol_table.hpp"

namespace hodo::symbols {

/// The table of functions that Go's runtime needs for its own stack traces, and that stripping therefore leaves. It is
/// read for 64-bit programs; runtime/symtab.go in Go's source defines it.
class GoTable {
 public:
  /// Nothing if the file has none that we can read. The file must outlive it.
  [[nodiscard]] static std::optional<GoTable> of(const ElfFile& file);

  void add_symbols(std::vector<SymbolTable::Entry>& entries) const;
  /// As Binary::frames_at.
  void add_frames(std::uint64_t address, std::vector<SourceFrame>& frames) const;

 private:
  /// The release in which each layout came.
  enum class Layout : std::uint8_t { go_1_2, go_1_16, go_1_18, go_1_20 };
  struct Function;

  /// The list has a function's start and the place of its description, as two words for each.
  [[nodiscard]] std::size_t word_size() const { return layout_ < Layout::go_1_18 ? 8 : 4; }
  [[nodiscard]] std::uint64_t listed(std::size_t word) const;
  [[nodiscard]] std::uint64_t start_of(std::size_t index) const;
  [[nodiscard]] Function function(std::size_t index) const;
  /// A table gives a value for each stretch of a function's code. -1 where there is none.
  [[nodiscard]] std::int32_t value_at(std::uint32_t table, std::uint64_t offset) const;
  [[nodiscard]] SourceLine line_at(const Function& function, std::uint64_t offset) const;
  void find_function_data(const ElfFile& file, std::uint64_t own_address);

  Layout layout_{};
  std::uint8_t instruction_step_ = 1;
  std::size_t function_count_ = 0;
  std::uint64_t text_start_ = 0;
  Bytes names_;
  Bytes units_;
  Bytes files_;
  Bytes values_;
  Bytes list_;
  Bytes functions_;
  Bytes function_data_;                   ///< It has the trees of inlined calls. Empty if it was not found.
  std::uint64_t function_data_base_ = 0;  ///< Before Go 1.18, functions point at their data and not into it.
};

}  // namespace hodo::symbols
