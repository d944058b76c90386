#include "replay/resolve/sample_reader.hpp"

#include <utility>

namespace hodo::replay {

SampleReader::SampleReader(const perfdata::Recording& recording, const History& history, Names& names,
                           const Columns& columns)
    : recording_{recording},
      events_{recording.events()},
      resolver_{history, names, columns},
      stacks_{resolver_, recording.header(), &recording} {
  if (columns.context && recording.header().metadata_value(perfdata::probes_key)) calls_ = &history.calls();
  sample_.fields = &fields_;
}

void SampleReader::look_ahead(std::span<const Moment> moments) {
  for (const Moment moment : moments) __builtin_prefetch(recording_.data().data() + moment.position);
  for (const Moment moment : moments) {
    const auto record = recording_.record_at(moment.position);
    const Event* event = events_.of_sample(record.body);
    if (event == nullptr || !event->has(PERF_SAMPLE_IP) || !event->has(PERF_SAMPLE_TID)) continue;
    Cursor cursor{record.body};
    cursor.skip(event->has(PERF_SAMPLE_IDENTIFIER) ? 8 : 0);
    const auto ip = cursor.read<RuntimeAddress>();
    const auto pid = cursor.read<Pid>();
    const ThreadState& thread = resolver_.thread(pid, cursor.read<Tid>(), moment);
    resolver_.expect(thread, record.cpu_mode(), ip,
                     wants_stack(*event) ? Resolver::Role::first_frame : Resolver::Role::leaf);
  }
  resolver_.fetch_expected();
}

bool SampleReader::wants_stack(const Event& event) const { return resolver_.columns().stacks && event.has_stacks(); }

bool SampleReader::accept(const perfdata::RecordView& record) {
  const Event* event = events_.of_sample(record.body);
  if (event == nullptr) {
    ++tally_.unknown_ids;
    return false;
  }
  switch (perfdata::parse_sample(*event, record, fields_)) {
    case perfdata::SampleFault::invalid_chain: tally_.invalid_chains += {1, fields_.period}; return false;
    case perfdata::SampleFault::malformed: ++tally_.malformed; return false;
    case perfdata::SampleFault::none: break;
  }
  const bool in_guest = record.is_of_guest();
  tally_.unprocessable += in_guest ? 1 : 0;
  return !in_guest;
}

bool SampleReader::parse_uncounted(std::uint64_t position) {
  const auto record = recording_.record_at(position);
  const Event* event = events_.of_sample(record.body);
  return event != nullptr && parse_sample(*event, record, fields_) == perfdata::SampleFault::none;
}

inline const ThreadState& SampleReader::thread_of_fields(std::uint64_t position) {
  return resolver_.thread(fields_.pid, fields_.tid, {events_.timed() ? fields_.time : Timestamp{}, position});
}

const Sample* SampleReader::peek(std::uint64_t position, bool needs_stack) {
  if (!parse_uncounted(position)) return nullptr;
  resolve(position, uncounted_, needs_stack);
  return &sample_;
}

void SampleReader::load_user_code(std::uint64_t position) {
  if (!parse_uncounted(position)) return;
  const ThreadState& thread = thread_of_fields(position);
  bool is_in_user = fields_.cpu_mode() == PERF_RECORD_MISC_USER;
  for (std::size_t index = 0; index < fields_.callchain.size(); ++index) {
    if (const std::uint64_t entry = fields_.callchain[index]; perfdata::is_context(entry)) {
      is_in_user = entry == static_cast<std::uint64_t>(PERF_CONTEXT_USER);
    } else if (is_in_user) {
      resolver_.locate(thread, PERF_RECORD_MISC_USER, RuntimeAddress{entry}, Resolver::Role::first_frame, fields_.time);
    }
  }
}

void SampleReader::resolve(std::uint64_t position, Tally& tally, bool needs_stack) {
  const Event& event = *fields_.event;
  const ThreadState& thread = thread_of_fields(position);
  sample_.event = &event;
  sample_.time = event.is_perfs_off_cpu ? std::min(fields_.time, recording_.index().last_sample_time) : fields_.time;
  sample_.pid = fields_.pid;
  sample_.tid = fields_.tid;
  sample_.cpu = fields_.cpu;
  sample_.region = calls_ != nullptr ? calls_->region_at(fields_.tid, fields_.time) : fields_.region;
  sample_.period = fields_.period;
  sample_.comm = thread.comm;
  sample_.comm_then = thread.comm_then;

  const Columns& columns = resolver_.columns();
  sample_.stack = wants_stack(event) || (needs_stack && event.has_stacks()) ? stacks_.build(fields_, thread, tally)
                                                                            : std::span<const ResolvedAddress>{};
  sample_.leaf = !sample_.stack.empty()
                     ? sample_.stack.front()
                     : ResolvedAddress{fields_.ip, &resolver_.locate(thread, fields_.cpu_mode(), fields_.ip,
                                                                     Resolver::Role::leaf, fields_.time)};
  if (columns.branches) resolve_branches(thread);
  if (columns.data) sample_.data = resolver_.locate_data(thread, RuntimeAddress{fields_.addr});
  if (columns.target && (event.is_of_branches() || event.is_of_faults() || event.has(PERF_SAMPLE_READ))) {
    sample_.target = locate_either_side(resolver_, thread, RuntimeAddress{fields_.addr}, fields_.time);
  }
}

void SampleReader::resolve_branches(const ThreadState& thread) {
  branches_.clear();
  for (std::size_t i = 0; i < fields_.branches.size(); ++i) {
    const perf_branch_entry entry = fields_.branches[i];
    branches_.push_back({locate_either_side(resolver_, thread, RuntimeAddress{entry.from}, fields_.time),
                         locate_either_side(resolver_, thread, RuntimeAddress{entry.to}, fields_.time), entry});
  }
  sample_.branches = branches_;
}

bool SampleReader::read_counters() {
  const auto& values = fields_.counters;
  // An inherited event's values are its thread's own.
  const Tid owner = fields_.event->attr.inherit ? fields_.tid : no_tid;

  counters_.clear();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Event* event = events_.with_sample_id(values.sample_id(i));
    if (event == nullptr) {
      ++tally_.unknown_ids;
      continue;
    }
    const std::uint64_t value = values.value(i);
    const std::uint64_t last = std::exchange(last_values_[{values.sample_id(i), owner}], value);
    // A value that went down belongs to a new thread with an old id.
    counters_.emplace_back(event, value >= last ? value - last : value);
  }

  return !counters_.empty();
}

}  // namespace hodo::replay
