#include "replay/history/loss_times.hpp"

#include <map>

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

/// Of the last sample or switch of a CPU that lies between `since` and `end` in the file, or else of `since`.
Timestamp last_time_on(Cpu cpu, const perfdata::Recording& recording, perfdata::Moment since, std::uint64_t end) {
  // Other rings that are larger than this lie between. So the one that was full is large too, and begins a chunk.
  constexpr std::ptrdiff_t chunks_read_whole = 8;
  const auto& chunks = recording.index().chunks_with_switches;
  const auto after = std::ranges::lower_bound(chunks, end, {}, &perfdata::Chunk::begin);
  std::optional<Timestamp> last;
  for (auto chunk = after; !last && chunk != chunks.begin() && chunk[-1].end > since.position;) {
    --chunk;
    const perfdata::Chunk part{std::max(chunk->begin, since.position), std::min(chunk->end, end)};
    const perfdata::RecordView first = recording.record_at(part.begin);
    const bool tells_its_cpu = first.header.type == PERF_RECORD_SAMPLE || perfdata::is_switch(first.header.type);
    if (after - chunk <= chunks_read_whole || !tells_its_cpu || time_if_on(cpu, recording.events(), first)) {
      recording.for_each_record(part, [&](const perfdata::RecordView& record, std::uint64_t /*position*/) {
        if (const auto time = time_if_on(cpu, recording.events(), record)) last = time;
      });
    }
    recording.have_read(recording.data().subspan(chunk->begin, chunk->end - chunk->begin));
  }
  return last.value_or(since.time);
}

}  // namespace

std::vector<TimeRange> times_of_loss(const perfdata::Recording& recording) {
  std::vector<TimeRange> losses;
  if (recording.index().count(PERF_RECORD_LOST) == 0 || !recording.events().timed()) return losses;
  std::map<Cpu, perfdata::Moment> last_losses;
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment moment) {
    if (record.header.type != PERF_RECORD_LOST) return;
    // The recorder adds one with no time for a ring that was still full at the end.
    const bool is_last = moment.time == Timestamp{};
    const Timestamp end = is_last ? Timestamp{UINT64_MAX - 1} : moment.time - 1U;
    const Cpu cpu = recording.events().trailer(record).cpu;
    const perfdata::Moment since = is_last ? perfdata::Moment{} : std::exchange(last_losses[cpu], moment);
    const Timestamp start = last_time_on(cpu, recording, since, moment.position) + 1U;
    if (start <= end) losses.emplace_back(start, end);
  });
  return joined(std::move(losses));
}

}  // namespace hodo::replay
