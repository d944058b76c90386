#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory_resource>
#include <span>

#include "pt/path.hpp"

namespace hodo::pt {

/// Plain instructions, and the one that ends them.
struct Block {
  static constexpr std::size_t max_body = 255;

  std::span<const std::uint8_t> body;  ///< Each one's size.
  Address last = 0;
  Instruction ending;  ///< At `last`. It is plain too where a size limit or the region's end cut the block.
};

/// The blocks of one region, each disassembled when first reached.
class RegionBlocks : public KnownRegion {
 public:
  RegionBlocks(const CodeRegion& region, Mode region_mode, std::pmr::memory_resource& memory)
      : KnownRegion{region, region_mode}, memory_{&memory} {}

  /// `start` is inside the region. `source` supplies the rest of an instruction that crosses its end.
  [[nodiscard]] Block at(Address start, const CodeSource& source);
  [[nodiscard]] std::size_t memory_used() const { return blocks_.capacity() * (sizeof(Address) + sizeof(Block)); }

 private:
  [[nodiscard]] Instruction decode(Address address, const CodeSource& source) const;

  std::pmr::memory_resource* memory_;
  absl::flat_hash_map<Address, Block> blocks_;
};

/// A copy that lives as long as `memory`.
template <class T>
[[nodiscard]] std::span<T> copy_to(std::pmr::memory_resource& memory, std::span<const T> values) {
  if (values.empty()) return {};
  T* copy = std::pmr::polymorphic_allocator<T>{&memory}.allocate(values.size());
  return {copy, std::uninitialized_copy(values.begin(), values.end(), copy)};
}

}  // namespace hodo::pt
