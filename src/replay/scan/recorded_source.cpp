#include "replay/scan/recorded_source.hpp"

#include <algorithm>

#include "base/core/parallel.hpp"
#include "base/io/progress.hpp"
#include "replay/scan/place_sums.hpp"
#include "replay/scan/scan.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {

RecordedSource::RecordedSource(const Session& session) : session_{session}, recording_{session.recording()} {}

bool RecordedSource::any_event_has(std::uint64_t fields) const {
  return std::ranges::any_of(recording_.events().all(), [&](const Event& event) { return event.has(fields); });
}

Source::Needs RecordedSource::needs(const Columns& /*columns*/) const {
  // A counter's period is its change since its last sample.
  return any_event_has(PERF_SAMPLE_READ) ? Needs::one_worker_in_time_order : Needs::nothing;
}

void RecordedSource::read_unordered(Scan& scan) {
  const bool has_stacks = scan.columns().stacks && std::ranges::any_of(recording_.events().all(), &Event::has_stacks);
  scan.may_sum() && !has_stacks ? read_summed(scan) : read_each(scan);
}

void RecordedSource::read_summed(Scan& scan) const {
  const auto& chunks = recording_.index().chunks;
  Progress progress{"Reading", chunks.size(), session_.shows_progress()};
  std::vector<PlaceSums> sums(scan.workers(), PlaceSums{recording_, session_.history(), scan.workers()});
  parallel_for(scan.workers(), chunks.size(), [&](unsigned worker, std::size_t index) {
    const auto bytes = recording_.data().subspan(chunks[index].begin, chunks[index].end - chunks[index].begin);
    recording_.will_read(bytes);
    sums[worker].add(chunks[index], scan.reader(worker), scan.gate(worker));
    recording_.have_read(bytes);
    progress.advance(1);
  });
  parallel_for(scan.workers(), scan.workers(), [&](unsigned worker, std::size_t shard) {
    PlaceSums::deliver(sums, shard, scan.reader(worker), scan.gate(worker));
  });
}

void RecordedSource::read_each(Scan& scan) const {
  const auto& chunks = recording_.index().chunks;
  Progress progress{"Reading", chunks.size(), session_.shows_progress()};
  // While the kernel's symbols load, its samples are put aside and the others go ahead.
  std::vector<std::vector<Moment>> put_aside(chunks.size());
  std::vector<std::vector<Moment>> due(scan.workers());
  const auto read_chunk = [&](unsigned worker, std::size_t index, bool second_round) {
    if (second_round && put_aside[index].empty()) return;
    const auto bytes = recording_.data().subspan(chunks[index].begin, chunks[index].end - chunks[index].begin);
    recording_.will_read(bytes);
    auto moments = std::move(second_round ? put_aside[index] : due[worker]);
    if (!second_round) {
      const bool kernel_must_wait = scan.kernel_is_loading();
      moments.clear();
      recording_.for_each_sample(chunks[index], [&](const perfdata::RecordView& record, std::uint64_t position) {
        const bool waits = kernel_must_wait && record.cpu_mode() == PERF_RECORD_MISC_KERNEL;
        (waits ? put_aside[index] : moments).push_back({recording_.events().order_of_sample(record.body), position});
      });
      progress.advance(1);
    }
    scan.reader(worker).read(moments, [&gate = scan.gate(worker)](const Sample& sample) { gate.add(sample); });
    due[worker] = std::move(moments);
    recording_.have_read(bytes);
  };
  for (const bool second_round : {false, true}) {
    parallel_for(scan.workers(), chunks.size(),
                 [&](unsigned worker, std::size_t i) { read_chunk(worker, i, second_round); });
  }
}

/// In order of time, kernel samples cannot be put aside. So the wait for their names goes into loading the binaries
/// that samples from all over the file need.
void RecordedSource::load_binaries_until_kernel_is_ready(Scan& scan) const {
  constexpr std::size_t most_chunks = 64;
  constexpr std::size_t samples_a_chunk = 256;
  const auto& chunks = recording_.index().chunks;
  for (std::size_t i = 0; i < chunks.size() && scan.kernel_is_loading(); i += 1 + chunks.size() / most_chunks) {
    std::size_t seen = 0;
    recording_.for_each_sample(chunks[i], [&](const perfdata::RecordView& record, std::uint64_t position) {
      if (record.cpu_mode() == PERF_RECORD_MISC_USER && ++seen <= samples_a_chunk) scan.reader(0).peek(position);
    });
    recording_.have_read(recording_.data());
  }
}

void RecordedSource::begin_listing(Scan& scan) {
  load_binaries_until_kernel_is_ready(scan);
  order_.emplace(recording_);
}

void RecordedSource::read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) {
  scan.reader(worker).read(samples, [&](const Sample& sample) { sink.add(sample); });
}

}  // namespace hodo::replay
