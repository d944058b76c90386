#pragma once

#include <string>
#include <vector>

#include "symbols/dwarf/unit.hpp"
#include "symbols/symbol.hpp"

namespace hodo::symbols::dwarf {

/// One unit's addresses to source lines (DWARF 5, section 6.2).
class LineTable {
 public:
  /// What lies below `code_start` belongs to functions that the linker dropped.
  LineTable(const Unit& unit, std::uint64_t code_start);

  [[nodiscard]] SourceLine at(std::uint64_t address) const;
  [[nodiscard]] std::string_view file(std::uint64_t index) const {
    return index < files_.size() ? files_[index] : std::string_view{};
  }

 private:
  class Program;
  struct Row {
    std::uint64_t address;
    std::uint32_t file;
    std::uint32_t line;
  };
  struct Sequence {
    AddressRange range;
    std::size_t first_row;
    std::size_t end_row;
  };

  std::vector<std::string> files_;
  std::vector<Row> rows_;
  std::vector<Sequence> sequences_;  ///< By address.
};

}  // namespace hodo::symbols::dwarf
