#include "pt/instruction.hpp"

#include <Zydis/Zydis.h>

#include <array>

#include "pt/common_instruction.hpp"

namespace hodo::pt {
namespace {

ZydisDecoder zydis_decoder(Mode mode) {
  ZydisDecoder decoder;
  if (mode == Mode::bits_64) {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  } else if (mode == Mode::bits_32) {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
  } else {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16);
  }
  return decoder;
}

struct BranchKind {
  Transfer transfer = Transfer::none;
  std::uint16_t flags = 0;
};

BranchKind kind_of(const ZydisDecodedInstruction& decoded) {
  const bool far = decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  const Transfer near = decoded.raw.imm[0].is_relative != 0 ? Transfer::direct : Transfer::indirect;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP: return {far ? Transfer::far : near, flag::branch};
    case ZYDIS_MNEMONIC_CALL: return {far ? Transfer::far : near, flag::branch | flag::call};
    case ZYDIS_MNEMONIC_RET: return {far ? Transfer::far : Transfer::near_return, flag::branch | flag::ret};
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER: return {Transfer::far, flag::branch | flag::call | flag::syscall};
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT: return {Transfer::far, flag::branch | flag::ret | flag::syscall};
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3: return {Transfer::far, flag::branch | flag::call | flag::interrupt};
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET: return {Transfer::far, flag::branch | flag::ret | flag::interrupt};
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME: return {Transfer::far, flag::branch | flag::call | flag::vm_entry};
    case ZYDIS_MNEMONIC_XBEGIN:  // Zydis counts these two as conditional; an abort comes as an asynchronous branch.
    case ZYDIS_MNEMONIC_XEND: return {};
    default: break;
  }
  if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR) return {Transfer::conditional, flag::branch | flag::conditional};
  const bool writes_cr3 = decoded.mnemonic == ZYDIS_MNEMONIC_MOV && decoded.opcode_map == ZYDIS_OPCODE_MAP_0F &&
                          decoded.opcode == 0x22 && decoded.raw.modrm.reg == 3;
  return {writes_cr3 ? Transfer::cr3_write : Transfer::none};
}

}  // namespace

Instruction decode_instruction(Bytes bytes, Address address, Mode mode) {
  if (mode == Mode::bits_64 && bytes.size() >= max_instruction_size) {
    if (const Instruction common = decode_common_instruction(bytes.data(), address); common.size != 0) return common;
  }
  const ZydisDecoder decoder = zydis_decoder(mode);
  ZydisDecodedInstruction decoded;
  if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes.data(), bytes.size(), &decoded))) return {};
  const auto [transfer, flags] = kind_of(decoded);
  Instruction instruction{.flags = flags, .size = decoded.length, .transfer = transfer};
  if (transfer == Transfer::conditional || transfer == Transfer::direct) {
    instruction.target = address + decoded.length + static_cast<Address>(decoded.raw.imm[0].value.s);
    if (mode != Mode::bits_64) instruction.target &= 0xffff'ffff;
  }
  return instruction;
}

void append_disassembly(std::string& out, Bytes bytes, Address address, Mode mode, Syntax syntax) {
  const ZydisDecoder decoder = zydis_decoder(mode);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, syntax == Syntax::att ? ZYDIS_FORMATTER_STYLE_ATT : ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                             ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  std::array<char, 256> text;
  const bool ok =
      ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded, operands.data())) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands.data(), decoded.operand_count_visible,
                                                   text.data(), text.size(), address, nullptr));
  out += ok ? text.data() : "(bad)";
}

}  // namespace hodo::pt
