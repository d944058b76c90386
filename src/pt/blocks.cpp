#include "pt/blocks.hpp"

#include <algorithm>
#include <array>

namespace hodo::pt {

Block RegionBlocks::at(Address start, const CodeSource& source) {
  const auto [entry, is_new] = blocks_.try_emplace(start);
  Block& block = entry->second;
  if (!is_new) return block;

  std::array<std::uint8_t, Block::max_body> sizes;
  std::size_t count = 0;
  for (block.last = start;; block.last += block.ending.size) {
    block.ending = decode(block.last, source);
    if (block.ending.transfer != Transfer::none || count == sizes.size()) break;
    if (!code.contains(block.last + block.ending.size)) break;
    sizes[count++] = block.ending.size;
  }
  block.body = copy_to<std::uint8_t>(*memory_, std::span{sizes}.first(count));
  return block;
}

Instruction RegionBlocks::decode(Address address, const CodeSource& source) const {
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

}  // namespace hodo::pt
