#include "output/script/printer.hpp"

#include <fmt/format.h>

#include "base/core/arithmetic.hpp"
#include "base/text/escape.hpp"
#include "output/script/rare_fields.hpp"
#include "output/script/record_text.hpp"
#include "output/script/trace_fields.hpp"

namespace hodo::output::script {
namespace {

constexpr FieldSet rare_before_ip{Field::trace,  Field::synth,   Field::addr,      Field::data_src,
                                  Field::weight, Field::ins_lat, Field::retire_lat};
constexpr FieldSet rare_after_ip{Field::iregs,     Field::uregs,          Field::brstack,       Field::brstacksym,
                                 Field::phys_addr, Field::data_page_size, Field::code_page_size};

}  // namespace

Printer::Printer(const perfdata::Header& header, std::span<const perfdata::Event* const> events,
                 const ScriptStyle& style, unsigned workers)
    : header_{header},
      nanoseconds_{style.nanoseconds},
      delta_time_{style.delta_time},
      dso_width_{style.dso_width},
      time_origin_{style.delta_time ? Timestamp{UINT64_MAX} : style.time_origin},
      find_kernel_function_{style.find_kernel_function},
      lines_{workers} {
  std::size_t name_width = 0;
  for (const auto* event : events) name_width = std::max(name_width, event->name.size());
  for (const auto* event : events) {
    const FieldSet fields = style.fields.for_event(*event);
    styles_.push_back(
        {fields,
         fmt::format("{:>{}}: ", printable(event->name), name_width),
         fields.has(Field::ip) && style.stacks && (event->has(PERF_SAMPLE_CALLCHAIN) || event->embeds_wait()),
         {fields, FrameText::Form::in_line},
         StackText{fields},
         event->is_of_branches()});
  }
}

void Printer::begin_batch(TextBuffer& out) {
  out_ = &out;
  for (EventStyle& style : styles_) style.stack.forget_output();
}

void Printer::add(const store::Sample& sample) {
  EventStyle& style = styles_[raw(sample.event->id)];
  // Only its name tells a stand-in from a sample.
  if (style.fields.empty() || (sample.count == 0 && !(style.fields.has(Field::ip) && style.fields.has(Field::sym))))
    return;
  append_head(sample, style, *out_);
  append_body(sample, style, *out_);
}

void Printer::add_run(store::SampleRun& run) {
  const store::Sample& first = run.common();
  EventStyle& style = styles_[raw(first.event->id)];
  if (style.fields.empty()) return;
  // `misc` is in the head, and may differ with each place.
  if (style.fields.has(Field::misc) || style.with_stack) return SampleSink::add_run(run);
  head_.clear();
  append_head(first, style, head_);
  static_cast<void>(head_.reserve(KeptLines::spare_room));
  const std::string_view head = head_.view();
  TextBuffer& out = *out_;
  for (const store::SampleRun::Member& member : run.members) {
    KeptLines::Memo& memo = member.place->memo;
    if (!lines_.has(memo)) [[unlikely]] {
      memo = lines_.add([&](TextBuffer& line) { append_body(run.sample_once(member), style, line); });
    }
    const std::size_t size = memo.size;
    const char* const body = lines_.text(memo);
    char* const start = out.reserve(head.size() + size + KeptLines::spare_room);
    KeptLines::copy<192>(KeptLines::copy<80>(start, head.data(), head.size()), body, size);
    out.advance(head.size() + size);
  }
}

void Printer::add_gap(const store::Gap& gap) { append_trace_error(*out_, gap); }

void Printer::add_record(const store::Sample& context, const perfdata::RecordView& record) {
  const EventStyle& style = styles_[raw(context.event->id)];
  append_start(context, style.fields, !style.with_stack, *out_);
  append_record(*out_, record);
}

void Printer::append_head(const store::Sample& sample, const EventStyle& style, TextBuffer& out) {
  const FieldSet fields = style.fields;
  append_start(sample, fields, !style.with_stack, out);
  if (fields.has(Field::period)) {
    out.decimal(sample.period, 10);
    out.append(' ');
  }
  if (fields.has(Field::event)) out.append(style.name);
}

void Printer::append_body(const store::Sample& sample, EventStyle& style, TextBuffer& out) {
  const FieldSet fields = style.fields;
  if (fields.has(Field::flags)) append_flags(out, sample);
  if (style.of_branches) {
    append_branch(sample, style, out);
  } else {
    if (fields.has_any(rare_before_ip)) append_before_ip(sample, style, out);
    append_ip(sample, style, out);
    if (fields.has_any(rare_after_ip)) append_after_ip(sample, fields, out);
  }
  if (sample.execution != nullptr) {
    if (fields.has(Field::ipc) && style.of_branches) append_ipc(out, *sample.execution);
    if (fields.has_any({Field::insn, Field::insnlen, Field::disasm})) append_instruction(out, sample, fields);
    if (fields.has(Field::ipc) && !style.of_branches) append_ipc(out, *sample.execution);
  }
  out.append('\n');
}

void Printer::append_branch(const store::Sample& sample, EventStyle& style, TextBuffer& out) const {
  if (style.fields.has(Field::callindent)) append_call(out, sample, style.fields, dso_width_);
  append_ip(sample, style, out);
  if (!style.fields.has(Field::addr)) return;
  out.append(" => ");
  style.leaf.append(out, sample.target);
}

void Printer::append_ip(const store::Sample& sample, EventStyle& style, TextBuffer& out) {
  if (style.with_stack) {
    out.append('\n');
    const bool stands_for_stack = sample.stack.empty() && (sample.event->is_wait || sample.count == 0);
    style.stack.append(out, sample.tid, stands_for_stack ? std::span{&sample.leaf, 1} : sample.stack);
  } else if (style.fields.has(Field::ip)) {
    out.append(' ');
    style.leaf.append(out, sample.leaf);
  }
}

void Printer::append_start(const store::Sample& sample, FieldSet fields, bool pads_name, TextBuffer& out) {
  if (fields.has(Field::comm)) {
    const std::size_t id = raw(sample.comm_then->id);
    if (id >= comms_.size()) comms_.resize(id + 1);
    if (comms_[id].empty()) comms_[id] = printable(sample.comm_then->name) + ' ';
    out.right(comms_[id], pads_name ? 17 : 0);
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

void Printer::append_time(Timestamp time, TextBuffer& out) {
  const std::uint64_t nanoseconds = time - std::min(time, time_origin_);
  if (delta_time_) time_origin_ = time;
  out.decimal(nanoseconds / 1'000'000'000, 5);
  out.append('.');
  if (nanoseconds_) {
    out.decimal(nanoseconds % 1'000'000'000, 9, '0');
  } else {
    out.decimal(nanoseconds % 1'000'000'000 / 1000, 6, '0');
  }
  out.append(": ");
}

void Printer::append_before_ip(const store::Sample& sample, EventStyle& style, TextBuffer& out) {
  const auto& recorded = *sample.fields;
  if (style.fields.has(Field::trace) && sample.count != 0) {
    if (!tracepoints_) {
      tracepoints_ = std::make_unique<perfdata::TracepointPrinter>(header_.feature(perfdata::feature::tracing_data),
                                                                   find_kernel_function_);
    }
    tracepoints_->print(out, sample.event->attr.config, recorded.raw);
  }
  if (style.fields.has(Field::synth) && sample.execution != nullptr) {
    append_payload(out, sample);
  }
  if (style.fields.has(Field::addr) && sample.event->is_of_faults()) {
    style.leaf.append(out, sample.target);
  } else if (style.fields.has(Field::addr)) {
    out.hex(recorded.addr, 16);
  }
  if (style.fields.has(Field::data_src)) append_data_source(out, recorded.data_source);
  if (style.fields.has(Field::weight)) {
    out.decimal(sample.event->has(PERF_SAMPLE_WEIGHT_STRUCT) ? recorded.weight & UINT32_MAX : recorded.weight, 16);
  }
  if (style.fields.has(Field::ins_lat)) out.decimal(recorded.weight >> 32 & UINT16_MAX, 16);
  if (style.fields.has(Field::retire_lat)) out.decimal(recorded.weight >> 48, 16);
}

void Printer::append_after_ip(const store::Sample& sample, FieldSet fields, TextBuffer& out) {
  const auto& recorded = *sample.fields;
  const auto& arch = header_.arch;
  if (fields.has(Field::iregs)) append_registers(out, recorded.interrupt_registers, arch);
  if (fields.has(Field::uregs)) append_registers(out, recorded.user_registers, arch);
  if (fields.has(Field::brstack) && !fields.has(Field::dso)) {
    bare_branches_.append(out, recorded.branches);
  } else if (fields.has_any({Field::brstack, Field::brstacksym})) {
    append_branches(out, sample.branches, fields);
  }
  if (fields.has(Field::phys_addr)) out.hex(recorded.physical_address, 16);
  if (fields.has(Field::data_page_size)) append_page_size(out, recorded.data_page_size);
  if (fields.has(Field::code_page_size)) append_page_size(out, recorded.code_page_size);
}

}  // namespace hodo::output::script
