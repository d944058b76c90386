#include "replay/history/waits.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::replay {
namespace {

/// One life of a thread id, while the records are read.
struct Life {
  store::ThreadTime time;
  Wait current;  ///< With a start if the thread is off its CPU.

  void switch_in(Timestamp now, Waits& found) {
    if (current.start != Timestamp{} && current.start < now) {
      current.length_ns = now - current.start;
      time.off_cpu_ns += current.length_ns;
      time.preempted_ns += current.preempted ? current.length_ns : 0;
      ++time.waits;
      found.waits.push_back(current);
    }
    current = {now};
  }

  void end(Timestamp now, const History& history, Waits& found) {
    switch_in(now, found);
    time.wall_ns = std::max(now - std::min(now, time.start), time.off_cpu_ns);
    time.comm = history.thread_at(time.pid, time.tid, {now, 0}).comm->name;
    const Processes& processes = history.processes();
    const Process& process = processes[processes.at(time.pid, time.start)];
    time.parent = processes[process.parent].pid;
    time.command_line = process.command_line;
    time.label = raw(time.tid) == raw(time.pid) && !process.command_line.empty() ? process.step() : time.comm;
    found.threads.push_back(std::move(time));
  }
};

}  // namespace

Waits find_waits(const perfdata::Recording& recording, const History& history) {
  const auto stated = [&](std::string_view key) {
    return Timestamp{parse_unsigned(recording.header().metadata_value(key).value_or("")).value_or(0)};
  };
  // Threads that were there before an attached recorder are followed from its start.
  const Timestamp attached = stated("attach_time_ns");
  Waits found;
  absl::flat_hash_map<Tid, Life> lives;
  const auto life_of = [&](Pid pid, Tid tid, Timestamp born, bool waiting) -> Life& {
    if (const auto known = lives.find(tid); known != lives.end()) return known->second;
    return lives[tid] = {{.pid = pid, .tid = tid, .start = born}, {born, waiting ? born : Timestamp{}, 0, pid, tid}};
  };
  Timestamp last = std::max(stated("end_time_ns"), recording.index().last_sample_time);
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment moment) {
    const auto type = record.header.type;
    last = std::max(last, moment.time);
    if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
      const bool existed = moment.time == Timestamp{};
      if (!existed || attached != Timestamp{}) life_of(comm->pid, comm->tid, existed ? attached : moment.time, existed);
    } else if (moment.time == Timestamp{}) {
      return;
    } else if (const auto task = perfdata::TaskRecord::parse(record); task && type == PERF_RECORD_FORK) {
      life_of(task->pid, task->tid, moment.time, true).current.preempted = true;
    } else if (task && type == PERF_RECORD_EXIT) {
      auto ended = lives.extract(task->tid);
      if (ended && ended.mapped().time.waits == 0) ended.mapped().current.start = {};  // It was running all along.
      if (ended) ended.mapped().end(moment.time, history, found);
    } else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
      const auto trailer = recording.events().trailer(record);
      if (raw(trailer.tid) <= 0) return;  // The idle task, or one that has exited.
      Life& life = life_of(trailer.pid, trailer.tid, moment.time, false);
      if ((record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
        if (life.current.cpu == no_cpu) life.current.cpu = trailer.cpu;
        life.switch_in(moment.time, found);
        return;
      }
      const bool preempted = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
      life.current = {life.current.ran_from, moment.time,    0,        trailer.pid, trailer.tid,
                      trailer.cpu,           trailer.region, preempted};
    }
  });
  for (auto& [tid, life] : lives) life.end(last, history, found);
  std::ranges::sort(found.threads, [](const store::ThreadTime& a, const store::ThreadTime& b) {
    return std::tuple{b.wall_ns, a.tid} < std::tuple{a.wall_ns, b.tid};
  });
  return found;
}

}  // namespace hodo::replay
