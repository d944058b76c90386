#include "replay/books/measurements.hpp"

#include <array>
#include <mutex>

#include "base/core/parallel.hpp"
#include "base/text/text.hpp"
#include "perfdata/sample_fields.hpp"

namespace hodo::replay {
namespace {

/// A part that is absent or absurd is 0, so that no sum overflows.
std::array<std::uint64_t, 7> numbers_in_note(std::string_view note) {
  std::array<std::uint64_t, 7> numbers{};
  const auto parts = split(note, "\t");
  for (std::size_t index = 0; index < std::min(parts.size(), numbers.size()); ++index) {
    if (const std::uint64_t number = parse_unsigned(parts[index]).value_or(0); number >> 62 == 0)
      numbers[index] = number;
  }
  return numbers;
}

}  // namespace

Measurements Measurements::of(const perfdata::Recording& recording) {
  Measurements found;
  for (const auto& [key, note] : recording.header().metadata) {
    if (key == perfdata::counted_key) {
      const auto numbers = numbers_in_note(note);
      const Tid founder = note.find("\t-1\t") != std::string::npos ? whole_cpus : id_at<Tid>(numbers[1]);
      if (numbers[0] < recording.events().all().size()) found.counts[id_at<EventId>(numbers[0])][founder] += numbers[2];
    } else if (key == perfdata::cpu_time_key) {
      const auto [start, end, user_ns, system_ns, is_exact, tick_ns, stolen_ns] = numbers_in_note(note);
      found = {std::move(found.counts), Timestamp{start}, Timestamp{end}, {user_ns, system_ns},
               is_exact != 0,           tick_ns,          stolen_ns,      found.kernel_was_withheld};
    } else if (key == "warning" && note.starts_with("kernel-unseen\t")) {
      found.kernel_was_withheld = true;
    }
  }
  // On the kernel's own clock, the recorder cannot tell the time.
  if (found.end > found.start) return found;
  for (const Moment moment : recording.index().side_band) {
    if (found.start == Timestamp{}) found.start = moment.time;
    found.end = moment.time;
  }
  found.end = std::max(found.end, recording.index().last_sample_time);
  return found;
}

std::vector<std::vector<Weight>> sum_samples(const perfdata::Recording& recording, const Measurements& measurements,
                                             const ThreadLives& lives, unsigned workers) {
  struct Run {
    const Event* event = nullptr;
    Tid tid = no_tid;
    LifePhase phase;
    Weight weight;
  };
  std::vector<std::vector<Weight>> sums(recording.events().all().size());
  for (const auto& [event, counts] : measurements.counts) sums[raw(event)].resize(lives.phase_count() + 1);
  std::vector<std::vector<Run>> runs_by_worker(workers);
  std::mutex mutex;
  const auto& chunks = recording.index().chunks;
  parallel_for(workers, chunks.size(), [&](unsigned worker, std::size_t index) {
    auto runs = std::move(runs_by_worker[worker]);
    runs.assign(1, {});
    perfdata::SampleFields fields;
    const auto bytes = recording.data().subspan(chunks[index].begin, chunks[index].end - chunks[index].begin);
    recording.will_read(bytes);
    recording.for_each_sample(chunks[index], [&](const perfdata::RecordView& record, std::uint64_t) {
      const Event* event = recording.events().of_sample(record.body);
      if (event == nullptr || sums[raw(event->id)].empty() || record.is_of_guest()) return;
      if (perfdata::parse_sample(*event, record, fields) != perfdata::SampleFault::none) return;
      const Run& last = runs.back();
      if (last.event != event || last.tid != fields.tid || fields.time < last.phase.from ||
          fields.time >= last.phase.until)
        runs.push_back({event, fields.tid, lives.phase_at(fields.tid, fields.time)});
      runs.back().weight += {1, fields.period};
    });
    recording.have_read(bytes);
    const std::lock_guard lock{mutex};
    for (const Run& run : std::span{runs}.subspan(1)) sums[raw(run.event->id)][run.phase.number] += run.weight;
    runs_by_worker[worker] = std::move(runs);
  });
  return sums;
}

}  // namespace hodo::replay
