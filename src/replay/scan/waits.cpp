#include "replay/scan/waits.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::replay {

/// One life of a thread id, while the records are read.
struct Waits::Life {
  ThreadTime time;
  Timestamp born{};
  Wait current;  ///< With a start if the thread is off its CPU.
  bool preempted = false;
};

Waits::Waits(const perfdata::Recording& recording, const History& history) : history_{history} {
  const auto stated = [&](std::string_view key) {
    return Timestamp{parse_unsigned(recording.header().metadata_value(key).value_or("")).value_or(0)};
  };
  // Threads that were there before an attached recorder are followed from its start.
  const Timestamp attached = stated("attach_time_ns");
  absl::flat_hash_map<Tid, Life> lives;
  const auto life_of = [&](Pid pid, Tid tid, Timestamp born, bool waiting) -> Life& {
    const Wait first{born, waiting ? born : Timestamp{}, 0, pid};
    return lives.try_emplace(tid, Life{{pid, tid}, born, first}).first->second;
  };
  Timestamp last = std::max(stated("end_time_ns"), recording.index().last_sample_time);
  for (const Moment moment : recording.index().side_band) {
    const auto record = recording.record_at(moment.position);
    const auto type = record.header.type;
    last = std::max(last, moment.time);
    if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
      const bool existed = moment.time == Timestamp{};
      if (!existed || attached != Timestamp{}) life_of(comm->pid, comm->tid, existed ? attached : moment.time, existed);
    } else if (moment.time == Timestamp{}) {
      continue;
    } else if (const auto task = perfdata::TaskRecord::parse(record); task && type == PERF_RECORD_FORK) {
      life_of(task->pid, task->tid, moment.time, true).preempted = true;
    } else if (task && type == PERF_RECORD_EXIT) {
      auto ended = lives.extract(task->tid);
      if (ended && ended.mapped().time.waits == 0) ended.mapped().current.start = {};  // It was running all along.
      if (ended) end_life(task->tid, ended.mapped(), moment.time);
    } else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
      const auto trailer = recording.events().trailer(record);
      if (raw(trailer.tid) <= 0) continue;  // The idle task, or one that has exited.
      Life& life = life_of(trailer.pid, trailer.tid, moment.time, false);
      if ((record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
        switch_in(trailer.tid, life, moment.time);
        continue;
      }
      life.current = {life.current.ran_from, moment.time, 0, trailer.pid, trailer.cpu, trailer.region};
      life.preempted = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    }
  }
  for (auto& [tid, life] : lives) end_life(tid, life, last);
  std::sort(threads_.begin(), threads_.end(), [](const ThreadTime& a, const ThreadTime& b) {
    return std::tuple{b.wall_ns, a.tid} < std::tuple{a.wall_ns, b.tid};
  });
}

void Waits::switch_in(Tid tid, Life& life, Timestamp time) {
  if (life.current.start != Timestamp{} && life.current.start < time) {
    life.current.length_ns = time - life.current.start;
    life.time.off_cpu_ns += life.current.length_ns;
    life.time.preempted_ns += life.preempted ? life.current.length_ns : 0;
    ++life.time.waits;
    waits_[tid].push_back(life.current);
  }
  life.current = {time};
}

void Waits::end_life(Tid tid, Life& life, Timestamp time) {
  switch_in(tid, life, time);
  life.time.wall_ns = std::max(time - std::min(time, life.born), life.time.off_cpu_ns);
  life.time.comm = history_.thread_at(life.time.pid, tid, {time, 0}).comm->name;
  const Processes& processes = history_.processes();
  const Process& process = processes[processes.at(life.time.pid, life.born)];
  life.time.start = life.born;
  life.time.parent = processes[process.parent].pid;
  life.time.command_line = process.command_line;
  life.time.label = raw(tid) == raw(life.time.pid) && !process.command_line.empty() ? process.step() : life.time.comm;
  threads_.push_back(std::move(life.time));
}

/// Passes samples on, and adds the wait that each context-switch sample began.
class Waits::Attributor final : public SampleSink {
 public:
  Attributor(Waits& waits, const Event& event, SampleSink& next) : waits_{waits}, event_{event}, next_{next} {}

  void add(const Sample& sample) override {
    next_.add(sample);
    const auto& attr = sample.event->attr;
    if (attr.type != PERF_TYPE_SOFTWARE || attr.config != PERF_COUNT_SW_CONTEXT_SWITCHES) return;
    const auto thread = waits_.waits_.find(sample.tid);
    if (thread == waits_.waits_.end()) return;
    const auto wait = std::partition_point(thread->second.begin(), thread->second.end(),
                                           [&](const Wait& entry) { return entry.start < sample.time; });
    if (wait == thread->second.end() || sample.time < wait->ran_from) return;
    if (std::atomic_ref{wait->has_stack}.exchange(true)) return;
    Sample waited = sample;
    waited.event = &event_;
    waited.period = wait->length_ns;
    next_.add(waited);
  }

 private:
  Waits& waits_;
  const Event& event_;
  SampleSink& next_;
};

void Waits::add_to_pass(const Event& event, std::span<SampleSink* const> sinks, Resolver& first_resolver,
                        const std::function<void(std::span<SampleSink* const>)>& pass) {
  std::deque<Attributor> attributors;
  std::vector<SampleSink*> pointers;
  for (SampleSink* sink : sinks) pointers.push_back(&attributors.emplace_back(*this, event, *sink));
  pass(pointers);

  perfdata::SampleFields fields{.event = &event};
  Sample sample{.event = &event, .leaf = {{}, &first_resolver.marker("[waiting: no stack]")}, .fields = &fields};
  for (auto& [tid, waits] : waits_) {
    for (Wait& wait : waits) {
      if (std::exchange(wait.has_stack, false)) continue;
      const ThreadState& thread = first_resolver.thread(wait.pid, tid, {wait.start, UINT64_MAX});
      sample.time = wait.start;
      sample.pid = wait.pid;
      sample.tid = tid;
      sample.cpu = wait.cpu;
      sample.period = wait.length_ns;
      fields.region = wait.region;
      sample.comm = thread.comm;
      sample.comm_then = thread.comm_then;
      sinks[0]->add(sample);
    }
  }
}

}  // namespace hodo::replay
