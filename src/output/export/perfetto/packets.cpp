#include "output/export/perfetto/packets.hpp"

#include <fmt/core.h>

#include "base/text/escape.hpp"

namespace hodo::output::perfetto {
namespace {

constexpr std::uint32_t clears_interned_data = 1;

namespace track_descriptor {
enum : std::uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5 };
}
namespace task_descriptor {
enum : std::uint8_t { pid = 1, tid = 2, thread_name = 5, process_name = 6 };
}
namespace debug_annotation {
enum : std::uint8_t { string_value = 6, name = 10 };
}
namespace packet_defaults {
enum : std::uint8_t { perf_sample_defaults = 12, timebase = 1, timebase_name = 10 };
}

}  // namespace

void add_text(Message& message, protozero::pbf_tag_type field, std::string_view text) {
  message.add_string(field, valid_utf8(text));
}

void add_interned_text(Message& interned, protozero::pbf_tag_type field, std::uint64_t iid, std::string_view text) {
  Message entry{interned, field};
  entry.add_uint64(interned_string::iid, iid);
  add_text(entry, interned_string::text, text);
}

void add_annotation(Message& event, std::string_view name, std::string_view value) {
  Message annotation{event, track_event::debug_annotations};
  add_text(annotation, debug_annotation::name, name);
  add_text(annotation, debug_annotation::string_value, value);
}

Packets::Packets(Output& out) : out_{out} {
  add_packet(track_sequence, clears_interned_data, [](Message& /*packet*/) {});
}

void Packets::begin_samples(std::uint32_t sequence, std::string_view event_name) {
  add_packet(sequence, clears_interned_data, [&](Message& packet) {
    Message defaults{packet, trace_packet::defaults};
    Message of_samples{defaults, packet_defaults::perf_sample_defaults};
    Message timebase{of_samples, packet_defaults::timebase};
    add_text(timebase, packet_defaults::timebase_name, event_name);
  });
}

template <class Fill>
void Packets::describe_track(std::uint64_t id, Fill fill) {
  add_packet(track_sequence, 0, [&](Message& packet) {
    Message descriptor{packet, trace_packet::track_descriptor};
    descriptor.add_uint64(track_descriptor::uuid, id);
    fill(descriptor);
  });
}

std::uint64_t Packets::add_track(std::string_view name, std::uint64_t parent) {
  describe_track(++tracks_, [&](Message& descriptor) {
    add_text(descriptor, track_descriptor::name, name);
    if (parent != 0) descriptor.add_uint64(track_descriptor::parent_uuid, parent);
  });
  return tracks_;
}

std::uint64_t Packets::thread_track(Pid pid, Tid tid, Cpu cpu, std::string_view comm) {
  // The idle thread and unknown ones may run on several CPUs at once, which one track could not show.
  const bool is_one_thread = raw(tid) > 0;
  if (raw(pid) <= 0) pid = Pid{raw(tid)};
  Track& track = threads_[{pid, tid, is_one_thread ? no_cpu : cpu}];
  if (track.id != 0 && track.comm == comm) return track.id;
  track.comm = comm;
  if (!is_one_thread) {
    if (track.id == 0) track.id = add_track(fmt::format("{} on CPU {}", comm, raw(cpu)));
    return track.id;
  }
  if (track.id == 0) track.id = ++tracks_;
  if (const auto [process, is_new] = processes_.try_emplace(pid, tracks_ + 1); is_new || raw(pid) == raw(tid)) {
    tracks_ += is_new ? 1 : 0;
    describe_track(process->second, [&](Message& descriptor) {
      Message task{descriptor, track_descriptor::process};
      task.add_int32(task_descriptor::pid, raw(pid));
      add_text(task, task_descriptor::process_name, comm);
    });
  }
  describe_track(track.id, [&](Message& descriptor) {
    Message task{descriptor, track_descriptor::thread};
    task.add_int32(task_descriptor::pid, raw(pid));
    task.add_int32(task_descriptor::tid, raw(tid));
    add_text(task, task_descriptor::thread_name, comm);
  });
  return track.id;
}

void Packets::flush() {
  out_.write(buffer_);
  buffer_.clear();
}

}  // namespace hodo::output::perfetto
