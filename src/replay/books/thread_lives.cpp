#include "replay/books/thread_lives.hpp"

#include <algorithm>

namespace hodo::replay {

ThreadLives::ThreadLives(const perfdata::Recording& recording) {
  add({Pid{0}, Tid{0}, Tid{0}});    // The idle task, which no record tells of.
  HashMap<Tid, Timestamp> in_exec;  // Since then, with nothing mapped yet.
  const bool has_losses =
      recording.index().count(PERF_RECORD_LOST) + recording.index().count(PERF_RECORD_LOST_SAMPLES) != 0;
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment moment) {
    Cursor body{record.body};
    const auto type = record.header.type;
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
      body.skip(sizeof(Pid));
      in_exec.erase(body.read<Tid>());
    } else if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
      // The recorder names a waker in a record of no thread, and it may be of another program.
      if (moment.time != Timestamp{} && recording.events().trailer(record).tid == no_tid) return;
      ThreadLife& life = latest(comm->pid, comm->tid);
      if (moment.time > life.born) life.renamings.push_back(moment.time);
      if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
      life.ended.reset();  // Another thread has taken the first one's id.
      in_exec[comm->tid] = moment.time;
    } else if (const auto task = perfdata::TaskRecord::parse(record); task && type == PERF_RECORD_FORK) {
      add({task->pid, task->tid, latest(task->parent_pid, task->parent_tid).founder, moment.time});
    } else if (task && type == PERF_RECORD_EXIT) {
      ThreadLife& life = latest(task->pid, task->tid);
      life.ended = moment.time;
      // Mappings that one CPU lost may be reported only after the thread has ended on another.
      constexpr std::uint64_t longest_exec_ns = 1'000'000;
      const auto exec = in_exec.extract(task->tid);
      life.was_detached = exec && losses_.empty() && (!has_losses || moment.time - exec.mapped() < longest_exec_ns);
    } else if (type == PERF_RECORD_READ) {
      const auto pid = body.read<Pid>();
      const std::size_t life = by_id_[latest(pid, body.read<Tid>()).tid].back();
      const std::uint64_t value = body.u64();
      if (const Event* event = recording.events().with_sample_id(body.u64()))
        counts_.push_back({event->id, life, value});
    } else if (type == PERF_RECORD_LOST && moment.time != Timestamp{}) {
      body.skip(sizeof(std::uint64_t));
      losses_.emplace_back(moment.time, (losses_.empty() ? 0 : losses_.back().second) + body.u64());
    }
  });
  for (ThreadLife& life : lives_)
    life.first_phase = std::exchange(phase_count_, phase_count_ + life.renamings.size() + 1);
}

ThreadLife& ThreadLives::add(ThreadLife life) {
  by_id_[life.tid].push_back(lives_.size());
  return lives_.emplace_back(std::move(life));
}

ThreadLife& ThreadLives::latest(Pid pid, Tid tid) {
  const auto known = by_id_.find(tid);
  return known != by_id_.end() ? lives_[known->second.back()] : add({pid, tid, tid});
}

LifePhase ThreadLives::phase_at(Tid tid, Timestamp time) const {
  const auto known = by_id_.find(tid);
  if (known == by_id_.end()) return {phase_count_};
  const auto& lives = known->second;
  const ThreadLife& life = lives_[std::partition_point(lives.begin() + 1, lives.end(),
                                                       [&](auto one) { return lives_[one].born <= time; })[-1]];
  const auto next = std::ranges::upper_bound(life.renamings, time);
  return {life.first_phase + static_cast<std::size_t>(next - life.renamings.begin()),
          next != life.renamings.begin() ? next[-1] : Timestamp{},
          next != life.renamings.end() ? *next : Timestamp{UINT64_MAX}};
}

}  // namespace hodo::replay
