#pragma once

#include <memory>
#include <vector>

#include "symbols/dwarf/unit.hpp"

namespace hodo::symbols::dwarf {

/// The units of one file, each opened when first needed. Thread-safe.
class UnitList {
 public:
  UnitList(const Sections& sections, const Sections* supplement);

  [[nodiscard]] std::size_t size() const { return headers_.size(); }
  [[nodiscard]] const Unit& operator[](std::size_t index) const;
  /// Of the unit that holds this offset of .debug_info.
  [[nodiscard]] std::optional<std::size_t> index_at(std::uint64_t offset) const;

  /// From addresses to `size() - 1 - index`: where several units claim a function, the linker kept the first one's.
  [[nodiscard]] RangeMap map_addresses(std::uint64_t code_start) const;

 private:
  const Sections& sections_;
  const Sections* supplement_;
  std::vector<UnitHeader> headers_;
  std::vector<Lazy<std::unique_ptr<Unit>>> units_;
};

}  // namespace hodo::symbols::dwarf
