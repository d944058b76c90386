#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace hodo::symbols::dwarf {

struct AddressRange {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// Addresses to numbers, by one binary search. Where ranges overlap, the greatest number wins.
class RangeMap {
 public:
  struct Item {
    AddressRange range;
    std::uint32_t number = 0;
  };

  RangeMap() = default;
  explicit RangeMap(std::vector<Item> items);

  [[nodiscard]] std::optional<std::uint32_t> at(std::uint64_t address) const;

 private:
  static constexpr std::uint32_t gap = UINT32_MAX;

  std::vector<std::uint64_t> starts_;
  std::vector<std::uint32_t> numbers_;  ///< Each holds from its start to the next.
};

}  // namespace hodo::symbols::dwarf
