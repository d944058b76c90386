#include "replay/history/history.hpp"

#include <algorithm>

#include "base/core/parallel.hpp"
#include "base/core/prefetch.hpp"
#include "symbols/library.hpp"

namespace hodo::replay {
namespace {

using ChangeKind = Layouts::Change::Kind;

RuntimeAddress end_of(RuntimeAddress start, std::uint64_t size) {
  return start + std::min(size, UINT64_MAX - raw(start));
}

/// The entry in force at `moment`, or null. Narrows `state` to the time for which that stays so.
template <class Entries, class Entry = typename Entries::value_type>
const Entry* entry_at(const Entries& entries, Moment moment, ThreadState& state) {
  const auto next = std::upper_bound(entries.begin(), entries.end(), moment,
                                     [](Moment wanted, const Entry& entry) { return wanted < entry.from; });
  if (next != entries.end()) state.until = std::min(state.until, next->from);
  if (next == entries.begin()) return nullptr;
  state.from = std::max(state.from, next[-1].from);
  return &next[-1];
}

}  // namespace

History::History(const perfdata::Header& header) : modules_{header} { rename({Pid{0}, Tid{0}, "swapper"}, {}); }

History::History(const perfdata::Recording& recording, unsigned threads) : History{recording.header()} {
  recording_ = &recording;
  // A build has a hundred thousand mappings. One thread lays out a batch of them while another reads the next.
  constexpr std::size_t batch_size = 1 << 12;
  std::vector<Layouts::Change> batch;
  for (auto* changes : {&batch, &changes_}) changes->reserve(batch_size);
  layouts_.reserve(recording.index().count(PERF_RECORD_MMAP) + recording.index().count(PERF_RECORD_MMAP2));
  std::future<void> laying_out;
  const auto start_batch = [&](bool is_beside) {
    if (laying_out.valid()) laying_out.get();
    batch.swap(changes_);
    changes_.clear();
    const auto lay_out = [&] {
      for (const Layouts::Change& change : batch) layouts_.apply(change);
    };
    if (!is_beside) return lay_out();
    laying_out = in_background(lay_out);
  };
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment moment) {
    expect_more(changes_);
    read(record, moment);
    if (changes_.size() == batch_size) start_batch(/*is_beside=*/threads > 1);
  });
  start_batch(/*is_beside=*/false);
  for (const auto& [key, value] : recording.header().metadata) {
    if (key == perfdata::command_line_key) processes_.add_command_line(value);
  }
}

void History::apply(const perfdata::RecordView& record, Moment moment) {
  read(record, moment);
  for (const Layouts::Change& change : changes_) layouts_.apply(change);
  changes_.clear();
}

void History::read(const perfdata::RecordView& record, Moment moment) {
  switch (record.header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      if (const auto map = perfdata::MmapRecord::parse(record); !map) {
        break;
      } else if (record.cpu_mode() == PERF_RECORD_MISC_KERNEL) {
        add_kernel_mapping(*map, moment);
      } else if (record.cpu_mode() < PERF_RECORD_MISC_GUEST_KERNEL) {
        add_user_mapping(*map, moment);
      }
      break;
    case PERF_RECORD_COMM:
      if (const auto comm = perfdata::CommRecord::parse(record)) {
        rename(*comm, moment);
        if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) programs_[comm->pid].emplace();
      }
      break;
    case PERF_RECORD_FORK:
      if (const auto forked = perfdata::TaskRecord::parse(record)) {
        fork(*forked, (record.header.misc & PERF_RECORD_MISC_FORK_EXEC) == 0, moment);
      }
      break;
    case PERF_RECORD_KSYMBOL:
      if (const auto symbol = perfdata::KsymbolRecord::parse(record); symbol) {
        const Module& module = symbol->removed ? modules_.unknown() : modules_.kernel_program(symbol->name);
        changes_.push_back({.kind = ChangeKind::map_in_kernel,
                            .moment = moment,
                            .mapping = {symbol->start, end_of(symbol->start, symbol->size), {}, &module}});
      }
      break;
    default: break;
  }
}

void History::add_user_mapping(const perfdata::MmapRecord& map, Moment moment) {
  if (symbols::is_jitdump_path(map.path)) jitdumps_[map.pid] = map.path;
  // A program never unloads itself, so anonymous memory there is a copy of its code, as in huge pages.
  std::optional<Mapping>& program = programs_[map.pid];
  const bool is_in_program = program && program->contains(map.start) && map.size <= program->end - map.start;
  if (is_in_program && is_anonymous_memory(map.path)) return;
  const Module& module = modules_.user(map);
  if (program && program->module == nullptr && map.executable && map.path.starts_with('/') &&
      module.kind == Module::Kind::file)
    *program = {map.start, end_of(map.start, map.size), map.offset, &module};
  // Old kernels give the vDSO's address as its offset.
  const FileOffset offset = module.kind == Module::Kind::anonymous ? FileOffset{raw(map.start)}
                            : map.path.starts_with("[vdso")        ? FileOffset{}
                                                                   : map.offset;
  changes_.push_back(
      {ChangeKind::map, moment, map.pid, no_pid, {map.start, end_of(map.start, map.size), offset, &module}});
}

void History::add_kernel_mapping(const perfdata::MmapRecord& map, Moment moment) {
  Mapping mapping{map.start, end_of(map.start, map.size), FileOffset{raw(map.start)}};
  if (map.path.starts_with("[kernel.kallsyms")) {
    if (mapping.start == mapping.end && raw(mapping.start) != 0) return;
    if (raw(mapping.end) == 0) mapping.end = RuntimeAddress{UINT64_MAX};  // The recorder was not shown addresses.
    mapping.module = &modules_.kernel(map);
    kernel_ = mapping;
    kernel_reference_ = {std::string{map.path.substr(map.path.find(']') + 1)}, RuntimeAddress{raw(map.offset)}};
  } else if (map.path.starts_with('/') || map.path.starts_with('[')) {
    mapping.module = &modules_.kernel_module(map);
    changes_.push_back({.kind = ChangeKind::map_in_kernel, .moment = moment, .mapping = mapping});
  }
}

void History::rename(const perfdata::CommRecord& comm, Moment moment) {
  Namings& namings = threads_[comm.tid];
  const Comm* name = intern(comm.name);
  if (namings.empty() && moment != Moment{}) namings.push_back({{}, comm.pid});
  if (!namings.empty() && namings.back().name == nullptr) namings.back().first_name = name;
  namings.push_back({moment, comm.pid, name, name});
  if (raw(comm.pid) == raw(comm.tid)) processes_.rename(comm.pid, comm.name);
}

void History::fork(const perfdata::TaskRecord& forked, bool inherits_mappings, Moment moment) {
  const Namings& parents_names = threads_[forked.parent_tid];
  const bool parent_known = !parents_names.empty() && parents_names.back().pid == forked.parent_pid;
  const Comm* name = parent_known ? parents_names.back().name : nullptr;
  threads_[forked.tid].push_back({moment, forked.pid, name, name});
  if (raw(forked.pid) != raw(forked.tid) || forked.pid == forked.parent_pid) return;
  processes_.fork(forked.pid, forked.parent_pid, moment.time);
  programs_[forked.pid] = programs_[forked.parent_pid];
  changes_.push_back(
      {inherits_mappings ? ChangeKind::inherit : ChangeKind::clear, moment, forked.pid, forked.parent_pid});
}

ThreadState History::thread_at(Pid pid, Tid tid, Moment moment) const {
  ThreadState state{pid, tid, {}, perfdata::end_of_time};
  const Namings* namings = threads_.find(tid);
  if (const Naming* naming = namings == nullptr ? nullptr : entry_at(*namings, moment, state)) {
    state.comm = naming->first_name;
    state.comm_then = naming->name;
    if (pid == no_pid) state.pid = naming->pid;
  }
  if (state.comm_then == nullptr) state.comm_then = intern(":" + std::to_string(raw(tid)));
  if (state.comm == nullptr) state.comm = state.comm_then;
  if (const auto* layout = entry_at(layouts_.of(state.pid), moment, state)) state.space = layout->space;
  if (const auto* layout = entry_at(layouts_.of_kernel(), moment, state)) state.kernel_space = layout->space;
  return state;
}

const Mapping* History::find_in_kernel(SpaceId kernel_space, RuntimeAddress address) const {
  if (const Mapping* mapping = find(kernel_space, address)) return mapping;
  return kernel_.contains(address) ? &kernel_ : nullptr;
}

const CallLog& History::calls() const {
  return calls_.get([this] { return recording_ != nullptr ? CallLog{*recording_} : CallLog{}; });
}

std::string History::jitdump_of(Pid pid) const {
  const auto found = jitdumps_.find(pid);
  return found == jitdumps_.end() ? "" : found->second;
}

const Comm* History::intern(std::string_view name) const {
  const std::lock_guard lock{comms_mutex_};
  if (const auto found = comms_by_name_.find(name); found != comms_by_name_.end()) return found->second;
  const Comm& comm = comms_.emplace_back(Comm{id_at<CommId>(comms_.size()), std::string{name}});
  return comms_by_name_[comm.name] = &comm;
}

const Comm& History::comm(CommId id) const {
  const std::lock_guard lock{comms_mutex_};
  return comms_[raw(id)];
}

}  // namespace hodo::replay
