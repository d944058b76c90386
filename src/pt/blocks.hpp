#pragma once

#include <array>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "base/core/hash_map.hpp"
#include "pt/path.hpp"

namespace hodo::pt {

/// Plain instructions, and the one that ends them.
struct Block {
  static constexpr std::size_t max_body = 255;
  using Sizes = std::array<std::uint8_t, max_body>;

  std::span<const std::uint8_t> body;  ///< Each one's size.
  Address last = 0;
  Instruction ending;  ///< At `last`. It is plain too where a size limit or the region's end cut the block.
};

/// Disassembles the block at `start`, which is inside `region`; its body is kept in `sizes`. `source` supplies the rest
/// of an instruction that crosses the region's end.
[[nodiscard]] Block read_block(Address start, const CodeRegion& region, Mode mode, const CodeSource& source,
                               Block::Sizes& sizes);

/// perf's convention for processors without PTWRITE: a jump over a marker, then 64 conditional branches.
[[nodiscard]] bool is_emulated_ptwrite(const Instruction& jump, Address address, const CodeRegion& region);

/// The blocks of one region, each disassembled when first reached.
class RegionBlocks : public KnownRegion {
 public:
  RegionBlocks(const CodeRegion& region, Mode region_mode, std::pmr::memory_resource& memory)
      : KnownRegion{region, region_mode}, memory_{&memory} {}

  [[nodiscard]] const Block& at(Address start, const CodeSource& source);
  [[nodiscard]] std::size_t memory_used() const {
    return blocks_.capacity() * (sizeof(Address) + sizeof(void*)) + block_bytes_;
  }

 private:
  std::pmr::memory_resource* memory_;
  HashMap<Address, const Block*> blocks_;
  std::size_t block_bytes_ = 0;
};

/// A copy that lives as long as `memory`.
template <class T>
[[nodiscard]] std::span<T> copy_to(std::pmr::memory_resource& memory, std::span<const T> values) {
  if (values.empty()) return {};
  T* copy = std::pmr::polymorphic_allocator<T>{&memory}.allocate(values.size());
  return {copy, std::uninitialized_copy(values.begin(), values.end(), copy)};
}

}  // namespace hodo::pt
