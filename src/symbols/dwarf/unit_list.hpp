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

  /// For `index_covering`.
  [[nodiscard]] RangeMap map_addresses(std::uint64_t code_start) const;
  /// Where several units claim an address it gives the first, for the linker kept that one's function.
  [[nodiscard]] std::optional<std::size_t> index_covering(const RangeMap& map, std::uint64_t address) const {
    const auto rank = map.at(address);
    return rank ? std::optional{reversed(*rank)} : std::nullopt;
  }

 private:
  /// In a RangeMap the greatest number wins.
  [[nodiscard]] std::size_t reversed(std::size_t index) const { return size() - 1 - index; }

  const Sections& sections_;
  const Sections* supplement_;
  std::vector<UnitHeader> headers_;
  std::vector<Lazy<std::unique_ptr<Unit>>> units_;
};

}  // namespace hodo::symbols::dwarf
