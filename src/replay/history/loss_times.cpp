#include "replay/history/loss_times.hpp"

#include "perfdata/sample_fields.hpp"

namespace hodo::replay {
namespace {

std::optional<Timestamp> time_if_on(Cpu cpu, const perfdata::EventList& events, const perfdata::RecordView& record) {
  if (perfdata::is_switch(record.header.type)) {
    const perfdata::Trailer trailer = events.trailer(record);
    return trailer.cpu == cpu ? std::optional{trailer.time} : std::nullopt;
  }
  const perfdata::Event* event = record.header.type == PERF_RECORD_SAMPLE ? events.of_sample(record.body) : nullptr;
  perfdata::SampleFields fields;
  const bool is_whole = event != nullptr && parse_sample(*event, record, fields) == perfdata::SampleFault::none;
  return is_whole && fields.cpu == cpu ? std::optional{fields.time} : std::nullopt;
}

/// Of the last sample or switch of a CPU before `end` in the file.
Timestamp last_time_on(Cpu cpu, const perfdata::Recording& recording, std::uint64_t end) {
  // Other rings that are larger than this lie between. So the one that was full is large too, and begins a chunk.
  constexpr std::ptrdiff_t chunks_read_whole = 8;
  const auto& chunks = recording.index().chunks_with_switches;
  const auto after = std::ranges::lower_bound(chunks, end, {}, &perfdata::Chunk::begin);
  std::optional<Timestamp> last;
  for (auto chunk = after; !last && chunk != chunks.begin();) {
    --chunk;
    const perfdata::RecordView first = recording.record_at(chunk->begin);
    const bool tells_its_cpu = first.header.type == PERF_RECORD_SAMPLE || perfdata::is_switch(first.header.type);
    if (after - chunk <= chunks_read_whole || !tells_its_cpu || time_if_on(cpu, recording.events(), first)) {
      recording.for_each_record(*chunk, [&](const perfdata::RecordView& record, std::uint64_t position) {
        if (const auto time = position < end ? time_if_on(cpu, recording.events(), record) : std::nullopt) last = time;
      });
    }
  }
  return last.value_or(Timestamp{});
}

}  // namespace

std::vector<TimeRange> times_of_loss(const perfdata::Recording& recording) {
  std::vector<TimeRange> losses;
  if (recording.index().count(PERF_RECORD_LOST) == 0 || !recording.events().timed()) return losses;
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment moment) {
    if (record.header.type != PERF_RECORD_LOST) return;
    // The recorder adds one with no time for a ring that was still full at the end.
    const Timestamp end = moment.time != Timestamp{} ? moment.time - 1U : Timestamp{UINT64_MAX - 1};
    const Timestamp start = last_time_on(recording.events().trailer(record).cpu, recording, moment.position) + 1U;
    recording.have_read(recording.data());
    if (start <= end) losses.emplace_back(start, end);
  });
  std::ranges::sort(losses);
  std::vector<TimeRange> joined;
  for (const TimeRange& loss : losses) {
    if (joined.empty() || joined.back().second < loss.first) joined.push_back(loss);
    joined.back().second = std::max(joined.back().second, loss.second);
  }
  return joined;
}

}  // namespace hodo::replay
