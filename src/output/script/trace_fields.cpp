#include "output/script/trace_fields.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/core/arithmetic.hpp"
#include "base/text/escape.hpp"
#include "output/script/frame_text.hpp"
#include "pt/event.hpp"

namespace hodo::output::script {
namespace {

namespace flag = pt::flag;
using SampleKind = replay::TraceSample::Kind;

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

/// The bytes from the sample's address on.
Bytes code_at(const replay::TraceDetail& trace) {
  const auto region = trace.code->region_at(trace.sample->ip);
  return region ? region->bytes.subspan(trace.sample->ip - region->start) : Bytes{};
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

void append_core_ratio(TextBuffer& out, std::uint64_t ratio, const replay::TraceInfo& info) {
  out.print(" cbr: {:2} freq: {:4} MHz ", ratio, (ratio * info.khz_per_ratio + 500) / 1000);
  if (info.nominal_ratio != 0) out.print("({:3}%) ", (1000 * ratio / info.nominal_ratio + 5) / 10);
}

void append_control_flow(TextBuffer& out, const replay::TraceSample& sample) {
  constexpr std::array<std::string_view, 14> names{"",         "INTR", "IRET",    "SMI",    "RSM",
                                                   "SIPI",     "INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR",
                                                   "SHUTDOWN", "",     "UINTR",   "UIRET"};
  const std::uint64_t type = sample.value & 0x1f;
  const bool named = type < names.size() && !names.at(type).empty();
  out.print(" cfe: {} IP: {:d} vector: {}", named ? std::string{names.at(type)} : std::to_string(type),
            sample.exact_address, sample.value >> 8 & 0xff);
}

}  // namespace

bool is_branch_event(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !attr.freq &&
         attr.sample_period == 1;
}

void append_flags(TextBuffer& out, const replay::TraceDetail* trace) {
  int flags = trace != nullptr ? trace->sample->flags : 0;
  // The decoder notes only branches that were taken.
  if (trace != nullptr && trace->sample->size != 0 && (flags & flag::branch) == 0) {
    flags |= pt::decode_instruction(code_at(*trace), trace->sample->ip, trace->sample->mode).flags;
  }
  out.append("  ");
  out.left(flags_text(flags), 21);
  out.append(' ');
}

void append_call(TextBuffer& out, const replay::Sample& sample, const replay::Frame& target, FieldSet fields,
                 std::size_t dso_width) {
  constexpr std::size_t indent = 4;
  constexpr std::size_t column = 32;
  if (fields.has(Field::dso) && !fields.has_any({Field::ip, Field::addr})) {
    out.print("({:{}})\t", printable(sample.leaf.location->module().path), dso_width);
  }
  const std::size_t start = out.size();
  const int flags = sample.trace != nullptr ? sample.trace->sample->flags : 0;
  const replay::Frame& named = (flags & (flag::call | flag::trace_begin)) != 0 ? target : sample.leaf;
  if ((flags & (flag::call | flag::trace_begin | flag::ret | flag::trace_end)) != 0 && raw(named.address) != 0) {
    out.fill(indent * sample.trace->sample->value);
    if (named.location->resolved()) {
      append_symbol(out, *named.location, *named.location->function, false);
    } else {
      out.hex(raw(named.address), 16);
    }
  }
  const std::size_t width = out.size() - start;
  out.fill((width + indent + column - 1) / column * column - width);
}

void append_payload(TextBuffer& out, const replay::TraceSample& sample, const replay::TraceInfo& info) {
  constexpr std::size_t width = 34;
  const std::size_t start = out.size();
  const std::uint64_t value = sample.value;
  switch (sample.kind) {
    case SampleKind::ptwrite:
      out.print(" IP: {:d} payload: {} {} ", sample.exact_address, prefixed_hex(value), ptwrite_text(value));
      break;
    case SampleKind::core_ratio: append_core_ratio(out, value & 0xff, info); break;
    case SampleKind::psb: out.print(" psb offs: {}", prefixed_hex(value)); break;
    case SampleKind::mwait:
      out.print(" hints: {} extensions: {} ", prefixed_hex(value & 0xff), prefixed_hex(value >> 32 & 3));
      break;
    case SampleKind::power_entry:
      out.print(" hw: {} cstate: {} sub-cstate: {} ", value >> 7 & 1, value >> 12 & 0xf, value >> 8 & 0xf);
      break;
    case SampleKind::execution_stop: out.print(" IP: {:d} ", sample.exact_address); break;
    case SampleKind::power_exit:
      out.print(" deepest cstate: {} last cstate: {} wake reason: {} ", value & 0xf, value >> 4 & 0xf,
                prefixed_hex(value >> 8 & 0xf));
      break;
    case SampleKind::control_flow: append_control_flow(out, sample); break;
    default: return;
  }
  out.fill(less_by(width, out.size() - start));
}

void append_ipc(TextBuffer& out, const replay::TraceDetail& trace) {
  if (trace.cycles == 0 || trace.instructions == 0) return;
  const std::uint64_t hundredths = trace.instructions * 100 / trace.cycles;
  out.print(" \t IPC: {}.{:02} ({}/{}) ", hundredths / 100, hundredths % 100, trace.instructions, trace.cycles);
}

void append_instruction(TextBuffer& out, const replay::TraceDetail& trace, FieldSet fields) {
  const replay::TraceSample& sample = *trace.sample;
  const Bytes code = code_at(trace);
  const std::size_t size =
      sample.size != 0 || code.empty() ? sample.size : pt::decode_instruction(code, sample.ip, sample.mode).size;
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
    pt::append_disassembly(text, code, sample.ip, sample.mode);
    out.append(text);
  }
}

void append_trace_error(TextBuffer& out, const replay::TraceSample& error, Cpu cpu, Pid pid, Tid tid) {
  out.append(" instruction trace error type 1 time ");
  if (const std::uint64_t time = raw(error.time); time != 0) {
    out.print("{}.{:09}", time / 1'000'000'000, time % 1'000'000'000);
  } else {
    out.append('0');
  }
  out.print(" cpu {} pid {} tid {} ip {} code {}: {}\n", raw(cpu), raw(pid), raw(tid), prefixed_hex(error.ip),
            error.value, pt::describe(static_cast<pt::GapCause>(error.value)));
}

}  // namespace hodo::output::script
