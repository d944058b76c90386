#include "output/script/printer.hpp"

#include <fmt/format.h>

#include "base/core/arithmetic.hpp"
#include "base/text/escape.hpp"
#include "output/script/rare_fields.hpp"
#include "output/script/trace_fields.hpp"
#include "replay/scan/session.hpp"
#include "trace/samples/trace_reader.hpp"

namespace hodo::output::script {
namespace {

constexpr FieldSet rare_before_ip{Field::trace, Field::synth, Field::addr, Field::data_src, Field::weight};
constexpr FieldSet rare_after_ip{Field::iregs,     Field::uregs,          Field::brstack,       Field::brstacksym,
                                 Field::phys_addr, Field::data_page_size, Field::code_page_size};

/// Only a page fault's data address is known to lie in a mapping.
bool addr_has_symbol(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_PAGE_FAULTS || attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
          attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

}  // namespace

Printer::Printer(replay::Session& session, unsigned worker, const ScriptOptions& options)
    : session_{session},
      worker_{worker},
      filter_{options.filter, session.recording()},
      nanoseconds_{options.nanoseconds},
      dso_width_{options.dso_width},
      time_origin_{options.relative_time ? session.recording().index().first_sample_time : Timestamp{}} {
  std::size_t name_width = 0;
  for (const auto* event : session.events()) name_width = std::max(name_width, event->name.size());
  for (const auto* event : session.events()) {
    const FieldSet fields = options.fields.for_event(*event);
    styles_.push_back({fields,
                       fmt::format("{:>{}}: ", printable(event->name), name_width),
                       fields.has(Field::ip) && session.options().detail.stacks && event->has(PERF_SAMPLE_CALLCHAIN),
                       {fields, FrameText::Form::in_line},
                       {fields, FrameText::Form::in_stack},
                       is_branch_event(event->attr)});
  }
}

void Printer::print(const replay::Sample& sample, TextBuffer& out) {
  EventStyle& style = styles_[raw(sample.event->id)];
  if (style.fields.empty() || !filter_.accepts(sample)) return;
  ++printed_;
  append_head(sample, style, out);
  append_body(sample, style, out);
}

void Printer::append_head(const replay::Sample& sample, const EventStyle& style, TextBuffer& out) {
  const FieldSet fields = style.fields;
  append_start(sample, style, out);
  if (fields.has(Field::period)) {
    out.decimal(sample.period, 10);
    out.append(' ');
  }
  if (fields.has(Field::event)) out.append(style.name);
}

void Printer::append_body(const replay::Sample& sample, EventStyle& style, TextBuffer& out) {
  const FieldSet fields = style.fields;
  if (fields.has(Field::flags)) append_flags(out, sample.trace);
  if (style.of_branches) {
    append_branch(sample, style, out);
  } else {
    if (fields.has_any(rare_before_ip)) append_before_ip(sample, style, out);
    append_ip(sample, style, out);
    if (fields.has_any(rare_after_ip)) append_after_ip(sample, fields, out);
  }
  if (sample.trace != nullptr) {
    if (fields.has(Field::ipc) && style.of_branches) append_ipc(out, *sample.trace);
    if (fields.has_any({Field::insn, Field::insnlen, Field::disasm})) append_instruction(out, *sample.trace, fields);
    if (fields.has(Field::ipc) && !style.of_branches) append_ipc(out, *sample.trace);
  }
  out.append('\n');
}

void Printer::append_branch(const replay::Sample& sample, EventStyle& style, TextBuffer& out) {
  const replay::Frame target = locate_addr(sample);
  if (style.fields.has(Field::callindent)) append_call(out, sample, target, style.fields, dso_width_);
  append_ip(sample, style, out);
  if (!style.fields.has(Field::addr)) return;
  out.append(" => ");
  style.leaf.append(out, target);
}

replay::Frame Printer::locate_addr(const replay::Sample& sample) {
  if (sample.trace != nullptr) return trace_reader_->locate(sample.fields->addr);
  auto& resolver = session_.reader(worker_).resolver();
  const auto& thread = resolver.thread(sample.pid, sample.tid, {sample.time, UINT64_MAX});
  return replay::locate_either_side(resolver, thread, RuntimeAddress{sample.fields->addr}, sample.time);
}

void Printer::append_ip(const replay::Sample& sample, EventStyle& style, TextBuffer& out) {
  if (style.with_stack) {
    out.append('\n');
    for (const replay::Frame& frame : sample.stack) {
      if (frame.location->kind != replay::Function::Kind::marker) style.stack.append(out, frame);
    }
  } else if (style.fields.has(Field::ip)) {
    out.append(' ');
    style.leaf.append(out, sample.leaf);
  }
}

void Printer::append_start(const replay::Sample& sample, const EventStyle& style, TextBuffer& out) {
  const FieldSet fields = style.fields;
  if (fields.has(Field::comm)) {
    const std::size_t id = raw(sample.comm_then->id);
    if (id >= comms_.size()) comms_.resize(id + 1);
    if (comms_[id].empty()) comms_[id] = printable(sample.comm_then->name) + ' ';
    out.right(comms_[id], style.with_stack ? 0 : 17);
  }
  if (fields.has_any({Field::pid, Field::tid})) {
    out.decimal(fields.has(Field::pid) ? raw(sample.pid) : raw(sample.tid), 7);
    if (fields.has(Field::pid) && fields.has(Field::tid)) {
      out.append('/');
      const std::size_t start = out.size();
      out.decimal(raw(sample.tid));
      out.fill(less_by(7, out.size() - start));
    }
    out.append(' ');
  }
  if (fields.has(Field::cpu)) {
    out.append(sample.cpu == no_cpu ? "[-" : "[");
    out.decimal(std::abs(std::int64_t{raw(sample.cpu)}), sample.cpu == no_cpu ? 2 : 3, '0');
    out.append("] ");
  }
  if (fields.has(Field::misc)) append_misc(out, *sample.fields);
  if (fields.has(Field::time)) append_time(sample.time, out);
}

void Printer::append_time(Timestamp time, TextBuffer& out) const {
  const std::uint64_t nanoseconds = time - std::min(time, time_origin_);
  out.decimal(nanoseconds / 1'000'000'000, 5);
  out.append('.');
  if (nanoseconds_) {
    out.decimal(nanoseconds % 1'000'000'000, 9, '0');
  } else {
    out.decimal(nanoseconds % 1'000'000'000 / 1000, 6, '0');
  }
  out.append(": ");
}

void Printer::append_before_ip(const replay::Sample& sample, EventStyle& style, TextBuffer& out) {
  const auto& recorded = *sample.fields;
  if (style.fields.has(Field::trace)) {
    if (!tracepoints_) {
      tracepoints_ = std::make_unique<perfdata::TracepointPrinter>(
          session_.recording().header().feature(perfdata::feature::tracing_data));
    }
    tracepoints_->print(out, sample.event->attr.config, recorded.raw);
  }
  if (style.fields.has(Field::synth) && sample.trace != nullptr) {
    append_payload(out, *sample.trace->sample, session_.trace()->info());
  }
  if (style.fields.has(Field::addr) && addr_has_symbol(sample.event->attr)) {
    style.leaf.append(out, locate_addr(sample));
  } else if (style.fields.has(Field::addr)) {
    out.hex(recorded.addr, 16);
  }
  if (style.fields.has(Field::data_src)) append_data_source(out, recorded.data_source);
  if (style.fields.has(Field::weight)) {
    out.decimal(sample.event->has(PERF_SAMPLE_WEIGHT_STRUCT) ? recorded.weight & UINT32_MAX : recorded.weight, 16);
  }
}

void Printer::append_after_ip(const replay::Sample& sample, FieldSet fields, TextBuffer& out) const {
  const auto& recorded = *sample.fields;
  const auto& arch = session_.recording().header().arch;
  if (fields.has(Field::iregs)) append_registers(out, recorded.interrupt_registers, arch);
  if (fields.has(Field::uregs)) append_registers(out, recorded.user_registers, arch);
  if (fields.has_any({Field::brstack, Field::brstacksym})) append_branches(out, sample.branches, fields);
  if (fields.has(Field::phys_addr)) out.hex(recorded.physical_address, 16);
  if (fields.has(Field::data_page_size)) append_page_size(out, recorded.data_page_size);
  if (fields.has(Field::code_page_size)) append_page_size(out, recorded.code_page_size);
}

}  // namespace hodo::output::script
