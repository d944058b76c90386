#include "pt/blocks.hpp"

#include <algorithm>
#include <array>

namespace hodo::pt {
namespace {

Instruction decode_in_region(Address address, const CodeRegion& code, Mode mode, const CodeSource& source) {
  const Bytes here = code.bytes.subspan(address - code.start);
  const Instruction instruction = decode_instruction(here, address, mode);
  if (instruction.transfer != Transfer::undecodable || here.size() >= max_instruction_size) return instruction;

  const Address end = address + here.size();
  const auto neighbour = source.region_at(end);
  if (!neighbour || !neighbour->contains(end)) return instruction;
  const Bytes there = neighbour->bytes.subspan(end - neighbour->start);
  const std::size_t borrowed = std::min(there.size(), max_instruction_size - here.size());
  std::array<std::byte, max_instruction_size> joined{};
  std::copy_n(there.begin(), borrowed, std::copy(here.begin(), here.end(), joined.begin()));
  return decode_instruction(Bytes{joined}.first(here.size() + borrowed), address, mode);
}

}  // namespace

Block read_block(Address start, const CodeRegion& region, Mode mode, const CodeSource& source, Block::Sizes& sizes) {
  Block block;
  std::size_t count = 0;
  for (block.last = start;; block.last += block.ending.size) {
    block.ending = decode_in_region(block.last, region, mode, source);
    if (block.ending.transfer != Transfer::none || count == sizes.size()) break;
    if (!region.contains(block.last + block.ending.size)) break;
    sizes[count++] = block.ending.size;
  }
  block.body = std::span{sizes}.first(count);
  return block;
}

bool is_emulated_ptwrite(const Instruction& jump, Address address, const CodeRegion& region) {
  constexpr std::string_view marker = "\x0f\x0bperf,ptwrite  ";
  const Address next = address + jump.size;
  return jump.flags == flag::branch && jump.target == next + marker.size() &&
         as_text(slice(region.bytes, next - region.start, marker.size())) == marker;
}

const Block& RegionBlocks::at(Address start, const CodeSource& source) {
  const Block*& known = blocks_[start];
  if (known != nullptr) return *known;
  Block::Sizes sizes;
  Block block = read_block(start, code, mode, source, sizes);
  block.body = copy_to(*memory_, block.body);
  block_bytes_ += sizeof block + block.body.size();
  known = copy_to<Block>(*memory_, std::span{&block, 1}).data();
  return *known;
}

}  // namespace hodo::pt
