#include "live/running_tasks.hpp"

#include <algorithm>
#include <cstring>

#include "recorder/record_views.hpp"

namespace hodo::live {
namespace {

using perfdata::RecordView;

/// For a COMM or MMAP record, which a child inherits.
void put_as(perfdata::ByteBuilder& out, std::string_view record, Pid pid, Tid tid) {
  const std::size_t ids = out.size() + sizeof(perf_event_header);
  out.put(to_bytes(record));
  out.replace(ids, std::array{raw(pid), raw(tid)});
}

}  // namespace

RunningTasks::RunningTasks(const perfdata::Preamble& preamble) : events_{recorder::event_list_of(preamble)} {}

bool RunningTasks::add(const RecordView& record, Bytes whole) {
  switch (record.header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_KSYMBOL:
      latest_ = std::max(latest_, events_.trailer(record).time);
      recent_.put(whole);
      return true;
    default: return false;
  }
}

void RunningTasks::forget_the_past() {
  const perfdata::ByteBuilder records = std::exchange(recent_, {});
  std::vector<std::pair<Timestamp, Bytes>> past;
  recorder::for_each_record_view(records.bytes(), [&](const RecordView& record, Bytes whole) {
    const Timestamp time = events_.trailer(record).time;
    time <= settled_ ? static_cast<void>(past.emplace_back(time, whole)) : recent_.put(whole);
  });
  std::ranges::stable_sort(past, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [time, whole] : past) apply(whole);
  settled_ = latest_;
}

/// Time 0 keeps a record in its place among the others, whatever they were copied from.
std::string RunningTasks::without_time(Bytes whole) const {
  std::string copy{as_text(whole)};
  const perfdata::Event* event = events_.trailer(recorder::first_record_view(whole)).event;
  const std::uint64_t fields = (event != nullptr ? *event : events_.all().front()).attr.sample_type;
  const std::size_t from_end =
      perfdata::size_of_fields(fields, perfdata::trailer_fields & ~std::uint64_t{PERF_SAMPLE_TID});
  if ((fields & PERF_SAMPLE_TIME) != 0) std::memset(&copy[copy.size() - from_end], 0, sizeof(Timestamp));
  return copy;
}

void RunningTasks::apply(Bytes whole) {
  const RecordView record = recorder::first_record_view(whole);
  const std::uint32_t type = record.header.type;
  if (type == PERF_RECORD_KSYMBOL) {
    const auto symbol = perfdata::KsymbolRecord::parse(record);
    if (symbol) kernel_programs_.erase(symbol->start);
    if (symbol && !symbol->removed) kernel_programs_[symbol->start] = without_time(whole);
  } else if (type == PERF_RECORD_COMM) {
    const auto comm = perfdata::CommRecord::parse(record);
    if (!comm) return;
    Process& process = processes_[comm->pid];
    if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) process = {std::move(process.fork)};
    process.namings[comm->tid] = without_time(whole);
  } else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
    const auto task = perfdata::TaskRecord::parse(record);
    if (task && type == PERF_RECORD_FORK) return apply_fork(*task, whole);
    const auto process = task ? processes_.find(task->pid) : processes_.end();
    if (process == processes_.end()) return;
    process->second.namings.erase(task->tid);
    if (process->second.namings.empty()) processes_.erase(process);
  } else if (const auto map = perfdata::MmapRecord::parse(record)) {
    auto& mappings = processes_[map->pid].mappings;
    const RuntimeAddress end = map->start + std::min(map->size, UINT64_MAX - raw(map->start));
    // The kernel's own range often covers its modules', and does not replace them.
    for (auto old = mappings.lower_bound(map->start); map->pid != no_pid && old != mappings.end() && old->first < end;)
      old = old->second.end <= end ? mappings.erase(old) : std::next(old);
    mappings.emplace(map->start, Mapping{end, mappings_seen_++, std::make_shared<std::string>(without_time(whole))});
  }
}

void RunningTasks::apply_fork(const perfdata::TaskRecord& task, Bytes whole) {
  const bool is_process = raw(task.pid) == raw(task.tid) && task.pid != task.parent_pid;
  Process born{.fork = is_process ? without_time(whole) : ""};
  std::string naming;
  if (const auto parent = processes_.find(task.parent_pid); parent != processes_.end()) {
    if (const auto named = parent->second.namings.find(task.parent_tid); named != parent->second.namings.end())
      naming = named->second;
    if (is_process && (load<perf_event_header>(whole.data()).misc & PERF_RECORD_MISC_FORK_EXEC) == 0)
      born.mappings = parent->second.mappings;
  }
  if (is_process) processes_[task.pid] = std::move(born);
  processes_[task.pid].namings[task.tid] = std::move(naming);
}

void RunningTasks::write(perfdata::ByteBuilder& out) const {
  // Forks come first, so that no child takes over what its parent has mapped since.
  for (const auto& [pid, process] : processes_) out.put(to_bytes(process.fork));
  std::vector<const Mapping*> in_order;
  for (const auto& [pid, process] : processes_) {
    for (const auto& [tid, naming] : process.namings) {
      if (!naming.empty()) put_as(out, naming, pid, tid);
    }
    in_order.clear();
    for (const auto& [start, mapping] : process.mappings) in_order.push_back(&mapping);
    std::ranges::sort(in_order, {}, &Mapping::number);
    for (const Mapping* mapping : in_order) put_as(out, *mapping->record, pid, Tid{raw(pid)});
  }
  for (const auto& [start, record] : kernel_programs_) out.put(to_bytes(record));
  out.put(recent_.bytes());
}

}  // namespace hodo::live
