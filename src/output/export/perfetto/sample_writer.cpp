#include "output/export/perfetto/sample_writer.hpp"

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

void intern_module(Message& interned, const replay::Module& module) {
  const std::uint64_t iid = iid_of(module.id);
  // The viewer puts a slash before each part of a path.
  add_interned_text(interned, interned_data::mapping_paths, iid,
                    std::string_view{module.path}.substr(module.path.starts_with('/') ? 1 : 0));
  {
    Message build_id{interned, interned_data::build_ids};
    build_id.add_uint64(interned_string::iid, iid);
    build_id.add_bytes(interned_string::text, std::string{as_text(module.build_id.bytes())});
  }
  Message entry{interned, interned_data::mappings};
  entry.add_uint64(mapping::iid, iid);
  entry.add_uint64(mapping::build_id, iid);
  entry.add_uint64(mapping::path_string_ids, iid);
}

void intern_function(Message& interned, const replay::Function& function) {
  const std::uint64_t iid = iid_of(function.id);
  add_interned_text(interned, interned_data::function_names, iid, function.name);
  Message entry{interned, interned_data::frames};
  entry.add_uint64(frame::iid, iid);
  entry.add_uint64(frame::function_name_id, iid);
  entry.add_uint64(frame::mapping_id, iid_of(function.module->id));
  entry.add_uint64(frame::rel_pc, 0);
}

}  // namespace

void SampleWriter::add(const replay::Sample& sample) {
  const std::uint32_t event = raw(sample.event->id);
  if (!events_[event] || !filter_.accepts(sample)) return;
  if (!sample.event->has(PERF_SAMPLE_TIME)) {
    ++without_time_;
    return;
  }
  ++written_;
  Sequence& sequence = sequences_[event];
  const std::uint32_t sequence_id = Packets::track_sequence + 1 + event;
  if (sequence.counts.empty()) packets_.begin_samples(sequence_id, sample.event->name);
  packets_.thread_track(sample.pid, sample.tid, sample.cpu, *sample.comm);
  const std::uint32_t stack = find_stack(sequence, sample);
  const Cpu cpu = std::max(sample.cpu, Cpu{0});

  packets_.add(sequence_id, sample.time, [&](Message& packet) {
    if (!sequence.stack_written[stack]) intern_stack(sequence, stack, packet);
    Message fields{packet, trace_packet::perf_sample};
    fields.add_uint32(perf_sample::cpu, static_cast<std::uint32_t>(raw(cpu)));
    fields.add_uint32(perf_sample::pid, static_cast<std::uint32_t>(std::max(raw(sample.pid), 0)));
    fields.add_uint32(perf_sample::tid, static_cast<std::uint32_t>(std::max(raw(sample.tid), 0)));
    fields.add_uint64(perf_sample::callstack_iid, stack);
    fields.add_enum(perf_sample::cpu_mode,
                    sample.fields->cpu_mode() == PERF_RECORD_MISC_KERNEL ? perf_sample::kernel : perf_sample::user);
    fields.add_uint64(perf_sample::timebase_count, sequence.counts[cpu] += sample.period);
  });
}

std::uint32_t SampleWriter::find_stack(Sequence& sequence, const replay::Sample& sample) {
  functions_.clear();
  const auto frames = sample.stack.empty() ? std::span{&sample.leaf, 1} : sample.stack;
  for (auto at = frames.rbegin(); at != frames.rend(); ++at) {
    functions_.push_back(at->location->function);
    const auto inlined = at->location->inlined;
    for (auto inner = inlined.rbegin(); inner != inlined.rend(); ++inner) functions_.push_back(inner->function);
  }
  std::uint32_t node = 0;
  for (const replay::Function* function : functions_) {
    node = sequence.nodes.try_emplace({node, function->id}, sequence.nodes.size() + 1).first->second;
  }
  sequence.stack_written.resize(sequence.nodes.size() + 1);
  return node;
}

void SampleWriter::intern_stack(Sequence& sequence, std::uint32_t stack, Message& packet) const {
  sequence.stack_written[stack] = true;
  Message interned{packet, trace_packet::interned_data};
  for (const replay::Function* function : functions_) {
    if (!sequence.functions.insert(function->id).second) continue;
    if (sequence.modules.insert(function->module->id).second) intern_module(interned, *function->module);
    intern_function(interned, *function);
  }
  Message entry{interned, interned_data::callstacks};
  entry.add_uint64(callstack::iid, stack);
  for (const replay::Function* function : functions_) entry.add_uint64(callstack::frame_ids, iid_of(function->id));
}

}  // namespace hodo::output::perfetto
