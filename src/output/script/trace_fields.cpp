#include "output/script/trace_fields.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/core/arithmetic.hpp"
#include "base/text/escape.hpp"
#include "output/script/frame_text.hpp"
#include "pt/instruction.hpp"

namespace hodo::output::script {
namespace {

namespace flag = pt::flag;
using perfdata::Synthesized;

constexpr std::pair<int, std::string_view> branch_names[] = {
    {flag::call, "call"},
    {flag::ret, "return"},
    {flag::conditional, "jcc"},
    {0, "jmp"},
    {flag::call | flag::interrupt, "int"},
    {flag::ret | flag::interrupt, "iret"},
    {flag::call | flag::syscall, "syscall"},
    {flag::ret | flag::syscall, "sysret"},
    {flag::async, "async"},
    {flag::call | flag::async | flag::interrupt, "hw int"},
    {flag::tx_abort, "tx abrt"},
    {flag::trace_begin, "tr strt"},
    {flag::trace_end, "tr end"},
    {flag::call | flag::vm_entry, "vmentry"},
    {flag::call | flag::async | flag::vm_exit, "vmexit"},
};

std::string_view branch_name(int flags) {
  for (const auto& [kind, name] : branch_names) {
    if (flags == (kind | flag::branch)) return name;
  }
  return {};
}

std::string flags_text(int flags) {
  const int kind = flags & ~flag::in_tx;
  std::string name{branch_name(kind)};
  for (const auto& [bit, prefix] : {std::pair{flag::trace_begin, "tr strt "}, std::pair{flag::trace_end, "tr end  "}}) {
    if (const auto rest = branch_name(kind & ~bit); name.empty() && !rest.empty()) name = prefix + std::string{rest};
  }
  if (!name.empty()) return (flags & flag::in_tx) != 0 ? fmt::format("{:<15}{:>6}", name, "(x)") : name;
  for (const char letter : std::string_view{"bcrosyiABExgh"}) {
    if ((flags & 1) != 0) name += letter;
    flags >>= 1;
  }
  return name;
}

pt::Mode mode_of(const store::Execution& execution) {
  return execution.address_bits == 64   ? pt::Mode::bits_64
         : execution.address_bits == 32 ? pt::Mode::bits_32
                                        : pt::Mode::bits_16;
}

pt::Instruction instruction_of(const store::Sample& sample) {
  return pt::decode_instruction(sample.execution->code, raw(sample.leaf.address), mode_of(*sample.execution));
}

/// C's "%#x" writes no prefix before 0.
std::string prefixed_hex(std::uint64_t value) { return value == 0 ? "0" : fmt::format("{:#x}", value); }

std::string_view ptwrite_text(const std::uint64_t& value) {
  const std::string_view bytes = as_text(bytes_of(value));
  const std::string_view text = text_before_nul(bytes_of(value));
  const bool is_text = std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }) &&
                       bytes.find_first_not_of('\0', text.size()) == std::string_view::npos;
  return is_text ? text : "";
}

void append_core_ratio(TextBuffer& out, std::uint64_t payload) {
  const std::uint64_t ratio = payload & 0xff;
  const std::uint64_t nominal_ratio = payload >> 8 & 0xff;
  out.print(" cbr: {:2} freq: {:4} MHz ", ratio, ((payload >> 32) + 500) / 1000);
  if (nominal_ratio != 0) out.print("({:3}%) ", (1000 * ratio / nominal_ratio + 5) / 10);
}

void append_control_flow(TextBuffer& out, const store::Execution& execution) {
  constexpr std::array<std::string_view, 14> names{"",         "INTR", "IRET",    "SMI",    "RSM",
                                                   "SIPI",     "INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR",
                                                   "SHUTDOWN", "",     "UINTR",   "UIRET"};
  const std::uint64_t type = execution.payload & 0x1f;
  const bool named = type < names.size() && !names.at(type).empty();
  out.print(" cfe: {} IP: {:d} vector: {}", named ? std::string{names.at(type)} : std::to_string(type),
            execution.exact_address, execution.payload >> 8 & 0xff);
}

}  // namespace

void append_flags(TextBuffer& out, const store::Sample& sample) {
  const store::Execution* execution = sample.execution;
  int flags = execution != nullptr ? execution->flags : 0;
  // The decoder notes only branches that were taken.
  if (execution != nullptr && execution->size != 0 && (flags & flag::branch) == 0)
    flags |= instruction_of(sample).flags;
  out.append("  ");
  out.left(flags_text(flags), 21);
  out.append(' ');
}

void append_call(TextBuffer& out, const store::Sample& sample, FieldSet fields, std::size_t dso_width) {
  constexpr std::size_t indent = 4;
  constexpr std::size_t column = 32;
  if (fields.has(Field::dso) && !fields.has_any({Field::ip, Field::addr})) {
    out.print("({:{}})\t", printable(sample.leaf.location->module().path), dso_width);
  }
  const std::size_t start = out.size();
  const int flags = sample.execution != nullptr ? sample.execution->flags : 0;
  const store::ResolvedAddress& named = (flags & (flag::call | flag::trace_begin)) != 0 ? sample.target : sample.leaf;
  if ((flags & (flag::call | flag::trace_begin | flag::ret | flag::trace_end)) != 0 && raw(named.address) != 0) {
    out.fill(indent * sample.execution->call_depth);
    if (named.location->resolved()) {
      append_symbol(out, *named.location, *named.location->function, false);
    } else {
      out.hex(raw(named.address), 16);
    }
  }
  const std::size_t width = out.size() - start;
  out.fill((width + indent + column - 1) / column * column - width);
}

void append_payload(TextBuffer& out, const store::Sample& sample) {
  if (sample.event->attr.type != perfdata::synthesized_type) return;
  const store::Execution& execution = *sample.execution;
  constexpr std::size_t width = 34;
  const std::size_t start = out.size();
  const std::uint64_t value = execution.payload;
  switch (Synthesized{sample.event->attr.config}) {
    case Synthesized::ptwrite:
      out.print(" IP: {:d} payload: {} {} ", execution.exact_address, prefixed_hex(value), ptwrite_text(value));
      break;
    case Synthesized::core_ratio: append_core_ratio(out, value); break;
    case Synthesized::psb: out.print(" psb offs: {}", prefixed_hex(value)); break;
    case Synthesized::mwait:
      out.print(" hints: {} extensions: {} ", prefixed_hex(value & 0xff), prefixed_hex(value >> 32 & 3));
      break;
    case Synthesized::power_entry:
      out.print(" hw: {} cstate: {} sub-cstate: {} ", value >> 7 & 1, value >> 12 & 0xf, value >> 8 & 0xf);
      break;
    case Synthesized::execution_stop: out.print(" IP: {:d} ", execution.exact_address); break;
    case Synthesized::power_exit:
      out.print(" deepest cstate: {} last cstate: {} wake reason: {} ", value & 0xf, value >> 4 & 0xf,
                prefixed_hex(value >> 8 & 0xf));
      break;
    case Synthesized::control_flow: append_control_flow(out, execution); break;
  }
  out.fill(less_by(width, out.size() - start));
}

void append_ipc(TextBuffer& out, const store::Execution& execution) {
  if (execution.cycles == 0 || execution.instructions == 0) return;
  const std::uint64_t hundredths = execution.instructions * 100 / execution.cycles;
  out.print(" \t IPC: {}.{:02} ({}/{}) ", hundredths / 100, hundredths % 100, execution.instructions, execution.cycles);
}

void append_instruction(TextBuffer& out, const store::Sample& sample, FieldSet fields) {
  const store::Execution& execution = *sample.execution;
  const Bytes code = execution.code;
  const std::size_t size = execution.size != 0 || code.empty() ? execution.size : instruction_of(sample).size;
  if (fields.has(Field::insnlen)) out.print(" ilen: {}", size);
  if (size == 0 || size > code.size()) return;
  if (fields.has(Field::insn)) {
    out.append(" insn:");
    for (const std::byte byte : code.first(size)) {
      out.append(' ');
      out.hex(std::to_integer<unsigned>(byte), 2, '0');
    }
  }
  if (fields.has(Field::disasm)) {
    std::string text = "\t\t";
    pt::append_disassembly(text, code, raw(sample.leaf.address), mode_of(execution));
    out.append(text);
  }
}

void append_trace_error(TextBuffer& out, const store::Gap& gap) {
  out.append(" instruction trace error type 1 time ");
  if (const std::uint64_t time = raw(gap.time); time != 0) {
    out.print("{}.{:09}", time / 1'000'000'000, time % 1'000'000'000);
  } else {
    out.append('0');
  }
  out.print(" cpu {} pid {} tid {} ip {} code {}: {}\n", raw(gap.cpu), raw(gap.pid), raw(gap.tid),
            prefixed_hex(raw(gap.address)), gap.code, gap.cause);
}

}  // namespace hodo::output::script
