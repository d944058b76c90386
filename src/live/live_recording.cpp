#include "live/live_recording.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "recorder/record_views.hpp"

namespace hodo::live {
namespace {

using perfdata::RecordView;

bool is_mapping(std::uint32_t type) { return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2; }
bool is_fork_or_exit(std::uint32_t type) { return type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT; }

struct KnownThread {
  Pid pid = no_pid;
  Tid parent = no_tid;
  int forks = 0;
  int exits = 0;
  bool is_needed = false;
};
using KnownThreads = absl::flat_hash_map<Tid, KnownThread>;

KnownThreads threads_in(Bytes history) {
  KnownThreads threads;
  recorder::for_each_record_view(history, [&](const RecordView& record, Bytes) {
    if (record.header.type == PERF_RECORD_COMM) {
      if (const auto comm = perfdata::CommRecord::parse(record)) threads[comm->tid].pid = comm->pid;
    } else if (const auto task =
                   is_fork_or_exit(record.header.type) ? perfdata::TaskRecord::parse(record) : std::nullopt) {
      KnownThread& thread = threads[task->tid];
      thread.pid = task->pid;
      if (record.header.type == PERF_RECORD_FORK) thread.parent = task->parent_tid;
      ++(record.header.type == PERF_RECORD_FORK ? thread.forks : thread.exits);
    }
  });
  return threads;
}

}  // namespace

LiveRecording::LiveRecording()
    : header_sink_{perfdata::make_stream_sink([this](Bytes bytes) { header_ += as_text(bytes); })} {}

void LiveRecording::write(Bytes records) {
  recorder::for_each_record_view(records, [&](const RecordView& record, Bytes whole) {
    const std::uint32_t type = record.header.type;
    const bool lasts =
        is_mapping(type) || is_fork_or_exit(type) || type == PERF_RECORD_COMM || type == PERF_RECORD_KSYMBOL;
    (lasts ? history_ : fresh_) += as_text(whole);
  });
}

void LiveRecording::note(const perfdata::Notes& notes) {
  header_sink_->note(notes);
  header_sink_->commit();
}

perfdata::Recording LiveRecording::take() {
  // Each piece is finished as far as it goes.
  const std::size_t header_size = header_.size();
  header_sink_->finish();
  std::string bytes = header_ + history_ + fresh_;
  header_.resize(header_size);
  fresh_.clear();
  if (history_.size() > history_limit_) forget_the_dead();
  return perfdata::Recording::from_bytes(std::move(bytes), "the live recording");
}

void LiveRecording::forget_the_dead() {
  KnownThreads threads = threads_in(to_bytes(history_));
  absl::flat_hash_set<Pid> needed_processes;
  for (auto& [tid, thread] : threads) {
    if (thread.exits != 0 && thread.exits >= thread.forks) continue;
    // A thread has its name, and a process its mappings, from those that it descends from.
    for (auto next = threads.find(tid); next != threads.end() && !next->second.is_needed;
         next = threads.find(next->second.parent)) {
      next->second.is_needed = true;
      needed_processes.insert(next->second.pid);
    }
  }
  const auto is_needed = [&](const RecordView& record) {
    const std::uint32_t type = record.header.type;
    if (type == PERF_RECORD_KSYMBOL) return true;
    const auto pid = load<Pid>(record.body.data());
    if (is_mapping(type)) return needed_processes.contains(pid) || !threads.contains(Tid{raw(pid)});
    return threads[load<Tid>(record.body.data() + (type == PERF_RECORD_COMM ? 4 : 8))].is_needed;
  };
  std::string kept;
  recorder::for_each_record_view(to_bytes(history_), [&](const RecordView& record, Bytes whole) {
    if (is_needed(record)) kept += as_text(whole);
  });
  history_ = std::move(kept);
  history_limit_ = std::max(history_limit_, 2 * history_.size());
}

}  // namespace hodo::live
