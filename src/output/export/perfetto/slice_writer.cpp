#include "output/export/perfetto/slice_writer.hpp"

#include <fmt/core.h>

namespace hodo::output::perfetto {
namespace {

std::string_view note_on(store::CallEnd how) {
  switch (how) {
    case store::CallEnd::skipped: return "inferred: it was left by a long jump, an exception or a switch of stacks";
    case store::CallEnd::cut: return "unknown: the trace has a gap here, or ends";
    case store::CallEnd::returned: break;
  }
  return {};
}

}  // namespace

void SliceWriter::name_function(std::uint32_t /*function*/, const std::string& name) {
  names_to_intern_.push_back(name);
}

std::uint64_t SliceWriter::track_of(const store::CallingThread& thread) {
  if (thread.number >= tracks_.size()) tracks_.resize(thread.number + std::size_t{1});
  KnownTrack& known = tracks_[thread.number];
  if (known.comm != thread.comm || known.pid != thread.pid) {
    known = {thread.comm, thread.pid, packets_.thread_track(thread.pid, thread.tid, thread.cpu, thread.comm->name)};
  }
  return known.id;
}

void SliceWriter::add_gap(const store::CallingThread& thread, Timestamp start, Timestamp end, std::string_view cause) {
  const std::uint64_t track = track_of(thread);
  packets_.add(Packets::track_sequence, start, [&](Message& packet) {
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_begin);
    event.add_uint64(track_event::track_uuid, track);
    add_text(event, track_event::categories, "gap");
    add_text(event, track_event::name, fmt::format("[gap: {}]", cause));
  });
  end_call(thread, end, store::CallEnd::returned);
}

void SliceWriter::begin_call(const store::CallingThread& thread, const store::CallStart& start) {
  const std::uint64_t track = track_of(thread);
  const std::uint64_t iid = start.function + std::uint64_t{1};
  packets_.add(Packets::track_sequence, start.time, [&](Message& packet) {
    if (std::string& name = names_to_intern_[start.function]; !name.empty()) {
      Message interned{packet, trace_packet::interned_data};
      add_interned_text(interned, interned_data::event_names, iid, std::exchange(name, {}));
    }
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_begin);
    event.add_uint64(track_event::track_uuid, track);
    event.add_uint64(track_event::name_iid, iid);
    if (start.inferred)
      add_annotation(event, "start", "unknown: it was found running, and its call is not in the trace");
  });
}

void SliceWriter::end_call(const store::CallingThread& thread, Timestamp time, store::CallEnd how) {
  const std::uint64_t track = track_of(thread);
  const std::string_view note = note_on(how);
  ++written_;
  packets_.add(Packets::track_sequence, time, [&](Message& packet) {
    Message event{packet, trace_packet::track_event};
    event.add_enum(track_event::type, track_event::slice_end);
    event.add_uint64(track_event::track_uuid, track);
    if (!note.empty()) add_annotation(event, "end", note);
  });
}

}  // namespace hodo::output::perfetto
