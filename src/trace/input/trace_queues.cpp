#include "trace/input/trace_queues.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/core/arithmetic.hpp"
#include "perfdata/sample_fields.hpp"
#include "trace/input/overlap.hpp"

namespace hodo::trace {
namespace {

struct TraceBuffer {
  perfdata::AuxBuffer aux;
  perfdata::Moment sampled = perfdata::end_of_time;
};
using BuffersByQueue = std::map<std::uint32_t, std::vector<TraceBuffer>>;

BuffersByQueue buffers_inside_samples(const perfdata::Recording& recording, const TraceInfo& info) {
  BuffersByQueue buffers;
  perfdata::SampleFields fields;
  for (const perfdata::Chunk& chunk : recording.index().chunks) {
    recording.for_each_sample(chunk, [&](const perfdata::RecordView& record, std::uint64_t position) {
      const perfdata::Event* event = recording.events().of_sample(record.body);
      if (event == nullptr || !event->has(PERF_SAMPLE_AUX)) return;
      if (perfdata::parse_sample(*event, record, fields) != perfdata::SampleFault::none || fields.aux.empty()) return;
      const Cpu cpu = info.per_cpu ? fields.cpu : no_cpu;
      const auto queue = static_cast<std::uint32_t>(cpu != no_cpu ? raw(cpu) : raw(fields.tid));
      const std::uint64_t reference = info.clock_usable ? info.clock.to_tsc(fields.time) : 0;
      buffers[queue].push_back({{.trace = fields.aux, .reference = reference, .tid = fields.tid, .cpu = cpu},
                                {recording.events().order_of_sample(record.body), position}});
    });
  }
  for (auto& [queue, list] : buffers) {
    std::sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.sampled < b.sampled; });
  }
  return buffers;
}

class QueueBuilder {
 public:
  QueueBuilder(const perfdata::Recording& recording, const TraceInfo& info, bool has_tsc, bool timed)
      : has_tsc_{has_tsc}, timed_{timed} {
    recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment moment) {
      if (record.header.type == PERF_RECORD_EXIT) {
        if (const auto task = perfdata::TaskRecord::parse(record)) exits_.try_emplace(task->tid, moment);
      } else if (record.header.type == PERF_RECORD_AUX) {
        Cursor body{record.body};
        const std::uint64_t offset = body.u64();
        const std::uint64_t size = body.u64();
        const auto trailer = recording.events().trailer(record);
        if ((body.u64() & PERF_AUX_FLAG_TRUNCATED) != 0) {
          truncations_.emplace(info.per_cpu ? raw(trailer.cpu) : raw(trailer.tid), offset + size);
        }
      }
    });
  }

  void add_windows(const std::vector<TraceBuffer>& buffers) {
    result_.windows = true;
    Bytes earlier;
    for (const TraceBuffer& buffer : buffers) {
      const Bytes later = buffer.aux.trace;
      const Overlap overlap = earlier.empty() ? Overlap{} : find_overlap(earlier, later, has_tsc_);
      if (overlap.new_from == later.size()) continue;
      if (overlap.continues) {
        Bytes& last = result_.streams.back().pieces.back();
        last = last.first(less_by(last.size(), overlap.padding));
      } else {
        // Without time, only its sample tells whose a window is and when it ran.
        if (earlier.empty() || (!timed_ && buffer.sampled != perfdata::end_of_time)) begin_queue(buffer);
        begin_stream(buffer, 0);
      }
      result_.streams.back().pieces.push_back(later.subspan(overlap.new_from));
      earlier = later;
    }
  }

  void add_consecutive(const std::vector<TraceBuffer>& buffers) {
    const perfdata::AuxBuffer& first = buffers.front().aux;
    const std::int32_t owner = first.cpu != no_cpu ? raw(first.cpu) : raw(first.tid);
    begin_queue(buffers.front());
    std::uint64_t taken = 0;
    std::uint64_t expected = 0;
    for (const TraceBuffer& buffer : buffers) {
      std::uint64_t offset = buffer.aux.offset;
      if (&buffer == buffers.data() || offset > expected) begin_stream(buffer, taken);
      expected = offset + buffer.aux.trace.size();
      Bytes rest = buffer.aux.trace;
      for (auto cut = truncations_.lower_bound({owner, offset}); !rest.empty();) {
        const bool cuts = cut != truncations_.end() && cut->first == owner && cut->second - offset < rest.size();
        const std::size_t size = cuts ? cut->second - offset : rest.size();
        if (size != 0) result_.streams.back().pieces.push_back(rest.first(size));
        rest = rest.subspan(size);
        offset += size;
        taken += size;
        if (!cuts) continue;
        if (!result_.streams.back().pieces.empty()) begin_stream(buffer, taken);
        cut = truncations_.erase(cut);
      }
    }
  }

  QueuedTrace finish() { return std::move(result_); }

 private:
  void begin_queue(const TraceBuffer& buffer) {
    const auto exit = exits_.find(buffer.aux.tid);
    const bool at_exit = buffer.sampled == perfdata::end_of_time && exit != exits_.end();
    result_.queues.push_back({buffer.aux.cpu, buffer.aux.tid, at_exit ? exit->second : buffer.sampled});
  }

  void begin_stream(const TraceBuffer& buffer, std::uint64_t offset) {
    result_.streams.push_back(
        {static_cast<std::uint32_t>(result_.queues.size() - 1), {}, offset, buffer.aux.reference});
  }

  bool has_tsc_;
  bool timed_;
  std::map<Tid, perfdata::Moment> exits_;
  /// By CPU or thread: the offsets in its AUX area at which a full buffer stopped the trace.
  std::set<std::pair<std::int32_t, std::uint64_t>> truncations_;
  QueuedTrace result_;
};

}  // namespace

QueuedTrace queue_trace(const perfdata::Recording& recording, const TraceInfo& info, bool has_tsc, bool timed) {
  QueueBuilder builder{recording, info, has_tsc, timed};
  BuffersByQueue buffers;
  for (const perfdata::AuxBuffer& aux : recording.index().aux_buffers) buffers[aux.queue].push_back({aux});
  for (const auto& [queue, list] : buffers) info.snapshots ? builder.add_windows(list) : builder.add_consecutive(list);

  const auto& events = recording.events().all();
  // Where there are buffers too, the samples only repeat parts of them.
  if (buffers.empty() && std::any_of(events.begin(), events.end(), [](auto& e) { return e.has(PERF_SAMPLE_AUX); })) {
    for (const auto& [queue, list] : buffers_inside_samples(recording, info)) builder.add_windows(list);
  }
  return builder.finish();
}

}  // namespace hodo::trace
