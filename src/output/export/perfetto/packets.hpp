#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>

#include "base/core/hash_map.hpp"
#include "base/core/ids.hpp"
#include "base/io/output.hpp"

namespace hodo::output::perfetto {

using Message = protozero::pbf_writer;

// Field numbers, by message, from Perfetto's perfetto_trace.proto.
namespace trace_packet {
enum : std::uint8_t {
  timestamp = 8,
  sequence_id = 10,
  track_event = 11,
  interned_data = 12,
  sequence_flags = 13,
  defaults = 59,
  track_descriptor = 60,
  perf_sample = 66
};
}
namespace interned_data {
enum : std::uint8_t {
  event_names = 2,
  function_names = 5,
  frames = 6,
  callstacks = 7,
  build_ids = 16,
  mapping_paths = 17,
  mappings = 19
};
}
namespace interned_string {
enum : std::uint8_t { iid = 1, text = 2 };
}
namespace track_event {
enum : std::uint8_t { debug_annotations = 4, type = 9, name_iid = 10, track_uuid = 11, categories = 22, name = 23 };
enum Type : std::uint8_t { slice_begin = 1, slice_end = 2, instant = 3 };
}  // namespace track_event

void add_text(Message& message, protozero::pbf_tag_type field, std::string_view text);
void add_interned_text(Message& interned, protozero::pbf_tag_type field, std::uint64_t iid, std::string_view text);
/// A name and a value that the viewer shows with a track event.
void add_annotation(Message& event, std::string_view name, std::string_view value);

/// A Perfetto trace under construction: packets, and the tracks that they refer to.
class Packets {
 public:
  /// Track events share one sequence; the samples of each event have their own after it.
  static constexpr std::uint32_t track_sequence = 1;

  explicit Packets(Output& out);

  /// Calls `fill(packet)` for the fields of a packet that relies on what its sequence has interned.
  template <class Fill>
  void add(std::uint32_t sequence, Timestamp time, Fill fill) {
    constexpr std::uint32_t needs_interned_data = 2;
    add_packet(sequence, needs_interned_data, [&](Message& packet) {
      packet.add_uint64(trace_packet::timestamp, raw(time));
      fill(packet);
    });
    first_time_ = std::min(first_time_, time);
  }
  void begin_samples(std::uint32_t sequence, std::string_view event_name);

  /// The id of a thread's track, which is described when it is first asked for or has a new name.
  std::uint64_t thread_track(Pid pid, Tid tid, Cpu cpu, std::string_view comm);
  /// The id of a new track, under that of a thread or else under none.
  std::uint64_t add_track(std::string_view name, std::uint64_t parent = 0);
  /// Of the packets so far, or 0.
  [[nodiscard]] Timestamp first_time() const { return first_time_ == never ? Timestamp{} : first_time_; }

  void flush();

 private:
  static constexpr Timestamp never{UINT64_MAX};
  struct Track {
    std::uint64_t id = 0;
    std::string comm;
  };

  template <class Fill>
  void add_packet(std::uint32_t sequence, std::uint32_t flags, Fill fill) {
    constexpr protozero::pbf_tag_type packet_of_trace = 1;
    constexpr std::size_t flush_size = 256 << 10;
    {
      Message trace{buffer_};
      Message packet{trace, packet_of_trace};
      packet.add_uint32(trace_packet::sequence_id, sequence);
      if (flags != 0) packet.add_uint32(trace_packet::sequence_flags, flags);
      fill(packet);
    }
    if (buffer_.size() >= flush_size) flush();
  }
  template <class Fill>
  void describe_track(std::uint64_t id, Fill fill);

  Output& out_;
  std::string buffer_;
  HashMap<std::tuple<Pid, Tid, Cpu>, Track> threads_;
  HashMap<Pid, std::uint64_t> processes_;
  std::uint64_t tracks_ = 0;
  Timestamp first_time_ = never;
};

}  // namespace hodo::output::perfetto
