#include "output/script/rare_fields.hpp"

#include <array>
#include <string>

#include "base/text/escape.hpp"
#include "output/script/frame_text.hpp"

namespace hodo::output::script {
namespace {

constexpr std::string_view x86_register_names[] = {"AX", "BX",    "CX",  "DX",  "SI",  "DI",  "BP",  "SP",
                                                   "IP", "FLAGS", "CS",  "SS",  "DS",  "ES",  "FS",  "GS",
                                                   "R8", "R9",    "R10", "R11", "R12", "R13", "R14", "R15"};
constexpr std::string_view arm64_last_register_names[] = {"lr", "sp", "pc"};
constexpr std::string_view branch_type_names[] = {"",    "COND",    "UNCOND", "IND",       "CALL",     "IND_CALL",
                                                  "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET",
                                                  "IRQ", "SERROR",  "NO_TX",  ""};
constexpr std::string_view speculation_names[] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"};

std::string register_name(unsigned number, std::string_view arch) {
  if ((arch == "aarch64" || arch == "arm64") && number <= 32) {
    return number < 30 ? "x" + std::to_string(number) : std::string{arm64_last_register_names[number - 30]};
  }
  const bool x86 = arch.empty() || arch.starts_with("x86") || arch.ends_with("86");
  return x86 && number < std::size(x86_register_names) ? std::string{x86_register_names[number]}
                                                       : "r" + std::to_string(number);
}

/// The names of the set bits, from the lowest, joined by " or ".
void append_bit_names(TextBuffer& out, std::uint64_t bits, std::initializer_list<std::string_view> names) {
  const std::size_t start = out.size();
  for (const auto name : names) {
    if ((bits & 1) != 0 && !name.empty()) out.print("{}{}", out.size() > start ? " or " : "", name);
    bits >>= 1;
  }
  if (out.size() == start) out.append("N/A");
}

void append_outcome(TextBuffer& out, std::uint64_t bits) {
  if (bits & PERF_MEM_LVL_HIT) out.append(" hit");
  if (bits & PERF_MEM_LVL_MISS) out.append(" miss");
}

void append_branch_end(TextBuffer& out, const store::ResolvedAddress& frame, FieldSet fields, bool by_name) {
  if (by_name) {
    append_symbol(out, *frame.location, *frame.location->function, true);
  } else {
    out.append("0x");
    out.hex(raw(frame.address));
  }
  if (fields.has(Field::dso)) out.print(" ({})", printable(frame.location->module().path));
}

}  // namespace

void append_misc(TextBuffer& out, const perfdata::SampleFields& fields) {
  constexpr std::array<std::string_view, 8> letters{"", "K", "U", "H", "G", "g"};
  out.left(letters[fields.cpu_mode()], 6);
}

void append_data_source(TextBuffer& out, std::uint64_t source) {
  const perf_mem_data_src parts{.val = source};
  out.hex(source, 16);
  out.append(" |OP ");
  append_bit_names(out, parts.mem_op, {"", "LOAD", "STORE", "PFETCH", "EXEC"});
  out.append("|LVL ");
  if (parts.mem_lvl_num != 0 && parts.mem_lvl_num != PERF_MEM_LVLNUM_NA) {
    out.append(parts.mem_remote ? "Remote " : "");
    append_bit_names(out, 1ULL << parts.mem_lvl_num,
                     {"", "L1", "L2", "L3", "L4", "L2 MHB", "Memory-side Cache", "", "Uncached", "CXL", "I/O",
                      "Any cache", "LFB/MAB", "RAM", "PMEM"});
  } else {
    append_bit_names(out, parts.mem_lvl,
                     {"", "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
                      "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"});
  }
  append_outcome(out, parts.mem_lvl);
  out.append("|SNP ");
  append_bit_names(out, parts.mem_snoop | std::uint64_t{parts.mem_snoopx} << 5,
                   {"", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"});
  out.append("|TLB ");
  append_bit_names(out, parts.mem_dtlb, {"", "", "", "L1", "L2", "Walker", "Fault"});
  append_outcome(out, parts.mem_dtlb);
  out.print("|LCK {}|BLK  ", parts.mem_lock & PERF_MEM_LOCK_NA       ? "N/A"
                             : parts.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes"
                                                                     : "No");
  append_bit_names(out, parts.mem_blk, {"", "Data", "Addr"});
}

void append_registers(TextBuffer& out, const perfdata::Registers& registers, std::string_view arch) {
  if (registers.values.empty()) return;
  out.print(" ABI:{} ", registers.abi);
  for (unsigned number = 0; number < 64; ++number) {
    if (const auto value = registers.get(number)) out.print("{:>5}:{:#x} ", register_name(number, arch), *value);
  }
}

void append_branches(TextBuffer& out, std::span<const store::Branch> branches, FieldSet fields) {
  for (const auto& [from, to, entry] : branches) {
    const bool by_name = !fields.has(Field::brstack);
    if (!by_name) out.append(' ');
    append_branch_end(out, from, fields, by_name);
    out.append('/');
    append_branch_end(out, to, fields, by_name);
    out.append(entry.mispred ? "/M" : entry.predicted ? "/P" : "/-");
    out.append(entry.in_tx ? "/X" : "/-");
    out.append(entry.abort ? "/A/" : "/-/");
    out.decimal(std::uint64_t{entry.cycles});
    out.append('/');
    out.append(branch_type_names[entry.type]);
    out.append('/');
    out.append(speculation_names[entry.spec]);
    out.append(' ');
  }
}

void append_page_size(TextBuffer& out, std::uint64_t bytes) {
  if (bytes == 0) return out.append(" N/A");
  const char* unit = "BKMG";
  for (; bytes >= 1024 && unit[1] != '\0'; ++unit) bytes /= 1024;
  out.print(" {}{}", bytes, *unit);
}

}  // namespace hodo::output::script
