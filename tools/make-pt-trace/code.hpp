// The traced program's code, in blocks.
#pragma once

#include <Zydis/Zydis.h>

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common.hpp"

namespace generator {

struct Mapping {
  u64 address, size, offset;
  std::string path;
  bool operator==(const Mapping&) const = default;
};

enum class Branch { conditional, jump, call, indirect_jump, indirect_call, ret, syscall };

// Straight-line instructions, up to and including the first branch.
struct Block {
  struct Instruction {
    u64 address;
    bool has_rep;
  };
  std::vector<Instruction> instructions;
  Branch branch{};
  u64 fallthrough = 0;
  u64 target = 0;  // of a direct branch

  u64 start() const { return instructions.front().address; }

  bool can_reach(u64 address) const {
    if (branch == Branch::conditional) return address == target || address == fallthrough;
    if (branch == Branch::jump || branch == Branch::call) return address == target;
    return true;
  }
};

class Code {
 public:
  Code() { ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64); }

  void add(const Mapping& mapping) {
    for (const Mapping& known : mappings_) {
      if (known == mapping) return;
      if (known.address < mapping.address + mapping.size && mapping.address < known.address + known.size)
        fail(mapping.path + " was mapped over " + known.path + ", which is not modelled");
    }
    std::ifstream file(mapping.path, std::ios::binary);
    if (!file) fail("cannot read " + mapping.path);
    std::string bytes(mapping.size, '\0');
    file.seekg(mapping.offset).read(bytes.data(), bytes.size());
    mappings_.push_back(mapping);
    contents_[mapping.address] = std::move(bytes);
  }

  u32 block_id(u64 address) {
    const auto [entry, is_new] = ids_.try_emplace(address, blocks_.size());
    if (is_new) blocks_.push_back(decode_block(address));
    return entry->second;
  }

  const Block& block(u32 id) const { return blocks_[id]; }
  const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  ZydisDecodedInstruction decode(u64 address) const {
    auto entry = contents_.upper_bound(address);
    if (entry == contents_.begin() || address - (--entry)->first >= entry->second.size())
      fail("the code at " + hex(address) + " is not in a file, which is not modelled");
    const auto bytes = std::string_view(entry->second).substr(address - entry->first);
    ZydisDecodedInstruction instruction;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder_, nullptr, bytes.data(), bytes.size(), &instruction)))
      fail("cannot decode the instruction at " + hex(address));
    return instruction;
  }

  Block decode_block(u64 address) const {
    constexpr auto rep_prefixes = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    for (Block block;;) {
      const ZydisDecodedInstruction instruction = decode(address);
      block.instructions.push_back({address, (instruction.attributes & rep_prefixes) != 0});
      if (instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || instruction.meta.isa_ext == ZYDIS_ISA_EXT_RTM)
        fail("the far branch or transaction at " + hex(address) + " is not modelled");
      address += instruction.length;

      const bool direct = instruction.raw.imm[0].is_relative;
      switch (instruction.meta.category) {
        case ZYDIS_CATEGORY_COND_BR: block.branch = Branch::conditional; break;
        case ZYDIS_CATEGORY_UNCOND_BR: block.branch = direct ? Branch::jump : Branch::indirect_jump; break;
        case ZYDIS_CATEGORY_CALL: block.branch = direct ? Branch::call : Branch::indirect_call; break;
        case ZYDIS_CATEGORY_RET: block.branch = Branch::ret; break;
        case ZYDIS_CATEGORY_SYSCALL: block.branch = Branch::syscall; break;
        default: continue;
      }
      block.fallthrough = address;
      if (direct) block.target = address + instruction.raw.imm[0].value.s;
      return block;
    }
  }

  ZydisDecoder decoder_;
  std::vector<Mapping> mappings_;
  std::map<u64, std::string> contents_;
  std::deque<Block> blocks_;
  std::unordered_map<u64, u32> ids_;
};

}  // namespace generator
