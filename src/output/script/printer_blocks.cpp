// The half of the printer that takes samples from a processor trace a block at a time.

#include "output/script/printer.hpp"
#include "output/script/trace_fields.hpp"
#include "replay/scan/session.hpp"
#include "trace/samples/trace_reader.hpp"

namespace hodo::output::script {

using replay::TraceSample;

void Printer::print_block(const replay::SampleBlock& block, replay::TraceReader& reader, TextBuffer& out) {
  trace_reader_ = &reader;
  for (std::span<const TraceSample> rest = block.samples(); !rest.empty();) {
    const TraceSample& first = rest.front();
    std::size_t count = 1;
    if (first.kind == TraceSample::Kind::error) {
      const auto& context = block.contexts[first.context];
      const Pid pid = reader.input().history().thread_at(context.pid, context.tid, context.moment).pid;
      if (filter_.accepts_place(pid, context.tid, context.cpu, first.time)) {
        append_trace_error(out, first, context.cpu, pid, context.tid);
      }
    } else if (first.kind <= TraceSample::Kind::instruction && block.extras.empty()) {
      count = print_alike(block, rest, out);
    } else {
      reader.read(block, first, [&](const replay::Sample& sample) { print(sample, out); });
    }
    rest = rest.subspan(count);
  }
}

std::size_t Printer::print_alike(const replay::SampleBlock& block, std::span<const TraceSample> entries,
                                 TextBuffer& out) {
  const TraceSample& first = entries.front();
  replay::Sample sample = trace_reader_->resolve(block, first);
  replay::Tally& tally = session_.reader(worker_).tally();
  const pt::CodeSource* code = sample.trace->code;
  EventStyle& style = styles_[raw(sample.event->id)];
  head_.clear();
  append_head(sample, style, head_);
  (void)head_.reserve(LineCache::spare_room);
  const std::string_view head = head_.view();
  const bool filters = !filter_.accepts_all() || style.fields.empty();

  // This field is in the head, and may differ with each sample.
  const bool one_at_a_time = style.fields.has(Field::misc);

  std::size_t count = 0;
  for (const TraceSample& entry : entries) {
    if (entry.time != first.time || entry.context != first.context || entry.kind != first.kind) break;
    if (entry.kind == TraceSample::Kind::instruction && entry.value != first.value) break;
    if (count == 1 && one_at_a_time) break;
    constexpr std::size_t lookahead = 8;
    lines_.prefetch(LineCache::key_of(entries[std::min(++count + lookahead, entries.size() - 1)], code));
    const LineCache::Key key = LineCache::key_of(entry, code);
    const LineCache::Line* line = lines_.find(key);
    if (line == nullptr) [[unlikely]] {
      const replay::Sample& whole = trace_reader_->resolve(block, entry);
      body_.clear();
      append_body(whole, style, body_);
      line = &lines_.add(key, *whole.leaf.location, body_.view());
    }
    const std::uint64_t unnamed = line->lacks_name ? 1 : 0;
    tally.unresolved_by_module[raw(line->module)] += {unnamed, unnamed * sample.period};
    sample.leaf.location = line->leaf;
    if (filters && (style.fields.empty() || !filter_.accepts(sample))) continue;
    char* const start = out.reserve(head.size() + line->size + LineCache::spare_room);
    LineCache::copy<192>(LineCache::copy<80>(start, head.data(), head.size()), lines_.text(*line), line->size);
    out.advance(head.size() + line->size);
    ++printed_;
  }
  tally.by_event[raw(sample.event->id)] += {count, count * sample.period};
  return count;
}

}  // namespace hodo::output::script
