// The opcodes are those of the Intel SDM, volume 2, "Opcode Map".

#include "pt/common_instruction.hpp"

#include <array>
#include <initializer_list>

namespace hodo::pt {
namespace {

enum class Immediate : std::uint8_t { none, byte, up_to_32_bits, up_to_64_bits };

struct OpcodeForm {
  std::uint8_t known = 0;  ///< A bit for each value of ModRM's reg field with which it is decoded here.
  bool has_modrm = false;
  Immediate immediate = Immediate::none;
  Transfer transfer = Transfer::none;
};

constexpr unsigned two_byte = 0x100;

constexpr std::array<OpcodeForm, 2 * two_byte> opcode_forms = [] {
  using enum Immediate;
  std::array<OpcodeForm, 2 * two_byte> forms{};
  const auto range = [&](unsigned first, unsigned last, const OpcodeForm& form) {
    for (unsigned opcode = first; opcode <= last; ++opcode) forms[opcode] = form;
  };
  const auto each = [&](std::initializer_list<unsigned> opcodes, const OpcodeForm& form) {
    for (const unsigned opcode : opcodes) forms[opcode] = form;
  };
  constexpr OpcodeForm bare{0xff};
  constexpr OpcodeForm modrm{0xff, true};
  for (unsigned arithmetic = 0; arithmetic < 0x40; arithmetic += 8) {
    range(arithmetic, arithmetic + 3, modrm);
    forms[arithmetic + 4] = {0xff, false, byte};
    forms[arithmetic + 5] = {0xff, false, up_to_32_bits};
  }
  range(0x50, 0x5f, bare);
  range(0x90, 0x99, bare);
  range(0x84, 0x8b, modrm);
  range(0xd0, 0xd3, modrm);
  each({0x63, 0x8d}, modrm);
  each({0x6a, 0xa8}, {0xff, false, byte});
  each({0x68, 0xa9}, {0xff, false, up_to_32_bits});
  each({0x6b, 0x80, 0x83, 0xc0, 0xc1}, {0xff, true, byte});
  each({0x69, 0x81}, {0xff, true, up_to_32_bits});
  range(0xb0, 0xb7, {0xff, false, byte});
  range(0xb8, 0xbf, {0xff, false, up_to_64_bits});
  each({0xc6, 0xf6}, {0x01, true, byte});
  each({0xc7, 0xf7}, {0x01, true, up_to_32_bits});
  forms[0xc9] = bare;
  range(0x70, 0x7f, {0xff, false, byte, Transfer::conditional});
  each({0xe8, 0xe9}, {0xff, false, up_to_32_bits, Transfer::direct});
  forms[0xeb] = {0xff, false, byte, Transfer::direct};
  forms[0xc3] = {0xff, false, none, Transfer::near_return};
  forms[0xff] = {0x14, true, none, Transfer::indirect};

  range(two_byte | 0x40, two_byte | 0x4f, modrm);
  range(two_byte | 0x90, two_byte | 0x9f, modrm);
  range(two_byte | 0x80, two_byte | 0x8f, {0xff, false, up_to_32_bits, Transfer::conditional});
  for (const unsigned opcode : {0x10U, 0x11U, 0x1fU, 0x28U, 0x29U, 0x57U, 0x6eU, 0x6fU, 0x7eU, 0x7fU, 0xa3U, 0xafU,
                                0xb6U, 0xb7U, 0xbeU, 0xbfU, 0xefU}) {
    forms[two_byte | opcode] = modrm;
  }
  return forms;
}();

/// With its SIB byte and displacement.
unsigned size_of_modrm(unsigned modrm, unsigned sib) {
  const unsigned mod = modrm >> 6U;
  if (mod == 3) return 1;
  const bool has_sib = (modrm & 7U) == 4;
  const bool has_no_base = mod == 0 && ((has_sib ? sib : modrm) & 7U) == 5;
  return (has_sib ? 2U : 1U) + (mod == 2 || has_no_base ? 4U : mod);
}

}  // namespace

Instruction decode_common_instruction(const std::byte* bytes, Address address) {
  const auto at = [&](unsigned index) { return std::to_integer<unsigned>(bytes[index]); };
  const bool narrow = at(0) == 0x66;
  unsigned size = narrow ? 1 : 0;
  const bool has_rex = (at(size) & 0xf0U) == 0x40;
  const bool wide = has_rex && (at(size) & 8U) != 0;
  size += has_rex ? 1 : 0;
  const bool escaped = at(size) == 0x0f;
  size += escaped ? 1 : 0;
  const unsigned opcode = at(size++) | (escaped ? two_byte : 0);
  const OpcodeForm& form = opcode_forms[opcode];
  const unsigned modrm = at(size);
  const bool is_lea_of_register = opcode == 0x8d && modrm >= 0xc0;
  if ((form.known >> (modrm >> 3U & 7U) & 1U) == 0 || is_lea_of_register) return {};
  if (form.has_modrm) size += size_of_modrm(modrm, at(size + 1));
  const unsigned word = narrow && !wide ? 2 : 4;
  size += std::array{0U, 1U, word, wide ? 8U : word}[static_cast<std::size_t>(form.immediate)];

  Instruction instruction{.size = static_cast<std::uint8_t>(size), .transfer = form.transfer};
  if (form.transfer == Transfer::none) return instruction;
  if (narrow) return {};
  const bool calls = opcode == 0xe8 || (opcode == 0xff && (modrm >> 3U & 7U) == 2);
  instruction.flags = flag::branch;
  if (calls) instruction.flags |= flag::call;
  if (form.transfer == Transfer::near_return) instruction.flags |= flag::ret;
  if (form.transfer == Transfer::conditional) instruction.flags |= flag::conditional;
  if (form.immediate != Immediate::none) {
    const std::int64_t distance = form.immediate == Immediate::byte ? std::int64_t{load<std::int8_t>(bytes + size - 1)}
                                                                    : load<std::int32_t>(bytes + size - 4);
    instruction.target = address + size + static_cast<Address>(distance);
  }
  return instruction;
}

}  // namespace hodo::pt
