#include "output/export/perfetto/slice_writer.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "symbols/names.hpp"

namespace hodo::output::perfetto {
namespace {

std::string slice_name(const pt::FunctionName& function) {
  if (!function.name.empty()) return symbols::demangle(function.name);
  if (function.module.empty()) return "[unknown]";
  const std::string_view module = base_name(function.module);
  return function.entry_offset != 0 ? fmt::format("{}+{:#x}", module, function.entry_offset)
                                    : fmt::format("[{}]", module);
}

std::string_view note_on(pt::Closure closure) {
  switch (closure) {
    case pt::Closure::skipped: return "inferred: it was left by a long jump, an exception or a switch of stacks";
    case pt::Closure::cut: return "unknown: the trace has a gap here, or ends";
    case pt::Closure::returned: break;
  }
  return {};
}

}  // namespace

void SliceWriter::on_function(std::uint32_t /*function*/, const pt::FunctionName& name) {
  names_to_intern_.push_back(slice_name(name));
}

void SliceWriter::on_open(const replay::TracedThread& thread, const replay::OpenCall& call) {
  if (thread.number >= threads_.size()) threads_.resize(thread.number + std::size_t{1});
  threads_[thread.number].open.push_back(call);
}

bool SliceWriter::accepts(const replay::TracedThread& thread, Timestamp start, Timestamp end) const {
  return filter_.accepts_all() ||
         (filter_.accepts_thread(thread.pid, thread.tid, *thread.comm) && filter_.overlaps(start, end));
}

void SliceWriter::on_close(const replay::TracedThread& thread, Timestamp end, pt::Closure closure) {
  Calls& calls = threads_[thread.number];
  const Timestamp start = calls.open.back().start;
  if (calls.begun == calls.open.size() || (end - start >= min_duration_ns_ && accepts(thread, start, end))) {
    const std::uint64_t track = packets_.thread_track(thread.pid, thread.tid, thread.cpu, *thread.comm);
    for (; calls.begun < calls.open.size(); ++calls.begun) write_begin(track, calls.open[calls.begun]);
    write_end(track, end, note_on(closure));
    --calls.begun;
  }
  calls.open.pop_back();
}

void SliceWriter::on_gap(const replay::TracedThread& thread, Timestamp start, Timestamp end, std::string_view cause) {
  if (!accepts(thread, start, end)) return;
  const std::uint64_t track = packets_.thread_track(thread.pid, thread.tid, thread.cpu, *thread.comm);
  packets_.add(Packets::track_sequence, start, [&](Message& packet) {
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_begin);
    event.add_uint64(track_event::track_uuid, track);
    add_text(event, track_event::categories, "gap");
    add_text(event, track_event::name, fmt::format("[gap: {}]", cause));
  });
  write_end(track, end, {});
}

void SliceWriter::write_begin(std::uint64_t track, const replay::OpenCall& call) {
  const std::uint64_t iid = call.function + std::uint64_t{1};
  packets_.add(Packets::track_sequence, call.start, [&](Message& packet) {
    if (std::string& name = names_to_intern_[call.function]; !name.empty()) {
      Message interned{packet, trace_packet::interned_data};
      add_interned_text(interned, interned_data::event_names, iid, std::exchange(name, {}));
    }
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_begin);
    event.add_uint64(track_event::track_uuid, track);
    event.add_uint64(track_event::name_iid, iid);
    if (call.inferred)
      add_annotation(event, "start", "unknown: it was found running, and its call is not in the trace");
  });
}

void SliceWriter::write_end(std::uint64_t track, Timestamp time, std::string_view note) {
  ++written_;
  packets_.add(Packets::track_sequence, time, [&](Message& packet) {
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_end);
    event.add_uint64(track_event::track_uuid, track);
    if (!note.empty()) add_annotation(event, "end", note);
  });
}

}  // namespace hodo::output::perfetto
