#include "replay/scan/wait_source.hpp"

#include <algorithm>

#include "base/core/parallel.hpp"
#include "replay/scan/scan.hpp"
#include "replay/scan/session.hpp"

namespace hodo::replay {
namespace {

bool samples_switches(const Event& event) {
  return event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

/// As a clock, so that its periods are shown as time, and with the fields that its samples have.
perf_event_attr attr_of_waits(const perfdata::EventList& events) {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  for (const Event& event : events.all()) attr.sample_type |= event.attr.sample_type & PERF_SAMPLE_CPU;
  return attr;
}

}  // namespace

WaitSource::WaitSource(Session& session)
    : recording_{session.recording()},
      event_{session.add_event("off-cpu", attr_of_waits(recording_.events()))},
      found_{find_waits(recording_, session.history())},
      no_fields_{.event = &event_} {
  event_.is_wait = true;
}

void WaitSource::find_switch_samples() {
  auto& waits = found_.waits;
  std::ranges::sort(waits, {}, [](const Wait& wait) { return std::pair{wait.tid, wait.start}; });
  switch_samples_.resize(waits.size());
  for (const Wait& wait : waits) by_time_.push_back({wait.start, by_time_.size()});

  perfdata::SampleFields fields;
  const auto match = [&](const perfdata::RecordView& record, std::uint64_t position) {
    const Event* event = recording_.events().of_sample(record.body);
    if (event == nullptr || !samples_switches(*event)) return;
    if (perfdata::parse_sample(*event, record, fields) != perfdata::SampleFault::none) return;
    const auto wait = std::ranges::lower_bound(waits, std::pair{fields.tid, fields.time}, {},
                                               [](const Wait& entry) { return std::pair{entry.tid, entry.start}; });
    if (wait == waits.end() || wait->tid != fields.tid || fields.time < wait->ran_from) return;
    // Where switch records were lost, the last sample before the wait is the one that began it.
    const auto index = static_cast<std::size_t>(wait - waits.begin());
    if (switch_samples_[index] && fields.time < by_time_[index].time) return;
    switch_samples_[index] = position;
    by_time_[index].time = fields.time;
  };
  if (std::ranges::any_of(recording_.events().all(), samples_switches)) {
    for (const perfdata::Chunk& chunk : recording_.index().chunks) {
      const auto bytes = recording_.data().subspan(chunk.begin, chunk.end - chunk.begin);
      recording_.will_read(bytes);
      recording_.for_each_sample(chunk, match);
      recording_.have_read(bytes);
    }
  }
  std::ranges::sort(by_time_);
}

void WaitSource::begin_listing(Scan& scan) {
  unlisted_ = {};
  if (!scan.wants(event_)) return;
  if (by_time_.empty()) find_switch_samples();
  unlisted_ = by_time_;
}

void WaitSource::read_unordered(Scan& scan) {
  constexpr std::size_t batch = 1024;
  begin_listing(scan);
  const auto all = next_wave();
  parallel_for(scan.workers(), (all.size() + batch - 1) / batch, [&](unsigned worker, std::size_t index) {
    const auto waits = all.subspan(index * batch, std::min(batch, all.size() - index * batch));
    read_listed(scan, worker, waits, scan.gate(worker));
    if (index % 16 == 15) recording_.have_read(recording_.data());
  });
}

Sample WaitSource::without_stack(const Wait& wait, Scan& scan, unsigned worker) const {
  Resolver& resolver = scan.reader(worker).resolver();
  const ThreadState& thread = resolver.thread(wait.pid, wait.tid, {wait.start, UINT64_MAX});
  return {.time = wait.start,
          .pid = wait.pid,
          .tid = wait.tid,
          .cpu = wait.cpu,
          .region = wait.region,
          .comm = thread.comm,
          .comm_then = thread.comm_then,
          .leaf = {{}, &resolver.marker("[waiting: no stack]")},
          .fields = &no_fields_};
}

void WaitSource::read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) {
  for (const Moment listed : samples) {
    const Wait& wait = found_.waits[listed.position];
    const auto position = switch_samples_[listed.position];
    const Sample* recorded = position ? scan.reader(worker).peek(*position) : nullptr;
    Sample sample = recorded != nullptr ? *recorded : without_stack(wait, scan, worker);
    sample.event = &event_;
    sample.period = wait.length_ns;
    sample.preempted = wait.preempted;
    sink.add(sample);
  }
}

}  // namespace hodo::replay
