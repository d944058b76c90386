#include "output/export/perfetto/sample_writer.hpp"

#include <algorithm>
#include <charconv>

namespace hodo::output::perfetto {
namespace {

namespace perf_sample {
enum : std::uint8_t { cpu = 1, pid = 2, tid = 3, callstack_iid = 4, cpu_mode = 5, timebase_count = 6 };
enum Mode : std::uint8_t { kernel = 1, user = 2 };
}  // namespace perf_sample
namespace mapping {
enum : std::uint8_t { iid = 1, build_id = 2, path_string_ids = 7 };
}
namespace frame {
enum : std::uint8_t { iid = 1, function_name_id = 2, mapping_id = 3, rel_pc = 4 };
}
namespace callstack {
enum : std::uint8_t { iid = 1, frame_ids = 2 };
}

/// Interned ids start at 1.
template <class Id>
std::uint64_t iid_of(Id id) {
  return raw(id) + std::uint64_t{1};
}

std::string bytes_of_hex(std::string_view hex) {
  std::string bytes;
  for (std::uint8_t byte = 0; hex.size() >= 2; hex.remove_prefix(2)) {
    std::from_chars(hex.begin(), hex.begin() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void intern_binary(Message& interned, std::uint64_t iid, const store::Binary& binary) {
  // The viewer puts a slash before each part of a path.
  add_interned_text(interned, interned_data::mapping_paths, iid,
                    std::string_view{binary.path}.substr(binary.path.starts_with('/') ? 1 : 0));
  {
    Message build_id{interned, interned_data::build_ids};
    build_id.add_uint64(interned_string::iid, iid);
    build_id.add_bytes(interned_string::text, bytes_of_hex(binary.build_id));
  }
  Message entry{interned, interned_data::mappings};
  entry.add_uint64(mapping::iid, iid);
  entry.add_uint64(mapping::build_id, iid);
  entry.add_uint64(mapping::path_string_ids, iid);
}

void intern_frame(Message& interned, const store::Catalog& catalog, store::FrameId id) {
  add_interned_text(interned, interned_data::function_names, iid_of(id), catalog[catalog[id].name]);
  Message entry{interned, interned_data::frames};
  entry.add_uint64(frame::iid, iid_of(id));
  entry.add_uint64(frame::function_name_id, iid_of(id));
  entry.add_uint64(frame::mapping_id, iid_of(catalog[id].binary));
  entry.add_uint64(frame::rel_pc, 0);
}

/// The packets of one event. Each says what it needs of the catalog that no earlier one has said.
class SampleSequence {
 public:
  SampleSequence(Packets& packets, const store::SampleTable& table, const perfdata::Event& event)
      : packets_{packets},
        table_{table},
        id_{Packets::track_sequence + 1 + raw(event.id)},
        has_binary_(table.catalog.binaries.size()),
        has_frame_(table.catalog.frames.size()),
        has_stack_(table.stacks.size()) {
    packets.begin_samples(id_, event.name);
  }

  void write(const store::SampleBatch& batch, std::size_t row) {
    const store::Catalog& catalog = table_.catalog;
    const store::Thread& thread = table_.threads[raw(batch.thread[row])];
    const store::NodeId stack = batch.stack[row];
    const Cpu cpu = std::max(batch.cpu[row], Cpu{0});
    packets_.thread_track(thread.pid, thread.tid, batch.cpu[row], catalog[thread.comm]);
    packets_.add(id_, batch.time[row], [&](Message& packet) {
      if (is_new(has_stack_, stack)) intern_stack(stack, packet);
      Message fields{packet, trace_packet::perf_sample};
      fields.add_uint32(perf_sample::cpu, static_cast<std::uint32_t>(raw(cpu)));
      fields.add_uint32(perf_sample::pid, static_cast<std::uint32_t>(std::max(raw(thread.pid), 0)));
      fields.add_uint32(perf_sample::tid, static_cast<std::uint32_t>(std::max(raw(thread.tid), 0)));
      fields.add_uint64(perf_sample::callstack_iid, raw(stack));
      const bool in_kernel = catalog[catalog[table_.stacks[stack].frame].binary].is_kernel;
      fields.add_enum(perf_sample::cpu_mode, in_kernel ? perf_sample::kernel : perf_sample::user);
      fields.add_uint64(perf_sample::timebase_count, counts_[cpu] += batch.period[row]);
    });
  }

 private:
  template <class Id>
  static bool is_new(std::vector<bool>& seen, Id id) {
    if (seen[raw(id)]) return false;
    seen[raw(id)] = true;
    return true;
  }

  void intern_stack(store::NodeId stack, Message& packet) {
    const store::Catalog& catalog = table_.catalog;
    frames_.resize(table_.stacks[stack].depth);
    for (auto node = stack; node != store::root_node; node = table_.stacks[node].parent) {
      frames_[table_.stacks[node].depth - 1] = table_.stacks[node].frame;
    }
    Message interned{packet, trace_packet::interned_data};
    for (const store::FrameId id : frames_) {
      if (!is_new(has_frame_, id)) continue;
      const store::BinaryId binary = catalog[id].binary;
      if (is_new(has_binary_, binary)) intern_binary(interned, iid_of(binary), catalog[binary]);
      intern_frame(interned, catalog, id);
    }
    Message entry{interned, interned_data::callstacks};
    entry.add_uint64(callstack::iid, raw(stack));
    for (const store::FrameId id : frames_) entry.add_uint64(callstack::frame_ids, iid_of(id));
  }

  Packets& packets_;
  const store::SampleTable& table_;
  std::uint32_t id_;
  std::vector<bool> has_binary_;
  std::vector<bool> has_frame_;
  std::vector<bool> has_stack_;
  HashMap<Cpu, std::uint64_t> counts_;
  std::vector<store::FrameId> frames_;  ///< Of the stack in hand, outermost first.
};

}  // namespace

std::uint64_t write_samples(Packets& packets, const store::SampleTable& table) {
  std::vector<std::optional<SampleSequence>> sequences(table.account.events.size());
  std::uint64_t written = 0;
  for (const store::SampleBatch& batch : table.batches) {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      const perfdata::Event& event = table.account.events[raw(batch.event[row])].event;
      if (!event.has(PERF_SAMPLE_TIME)) continue;
      auto& sequence = sequences[raw(event.id)];
      if (!sequence) sequence.emplace(packets, table, event);
      sequence->write(batch, row);
      ++written;
    }
  }
  return written;
}

}  // namespace hodo::output::perfetto
