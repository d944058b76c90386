#include "replay/resolve/sample_reader.hpp"

#include <algorithm>

namespace hodo::replay {

namespace {

/// Unwind rules differ from address to address, as lines do.
Detail with_needed_offsets(Detail detail, const perfdata::EventList& events) {
  const auto copies_stack = [](const Event& event) { return event.has(PERF_SAMPLE_STACK_USER); };
  detail.offsets |=
      detail.lines || (detail.stacks && std::any_of(events.all().begin(), events.all().end(), copies_stack));
  return detail;
}

}  // namespace

SampleReader::SampleReader(const perfdata::Recording& recording, const History& history, Names& names,
                           const Detail& detail)
    : recording_{recording},
      events_{recording.events()},
      resolver_{history, names, with_needed_offsets(detail, events_)},
      stacks_{resolver_, recording.header()} {
  sample_.fields = &fields_;
}

void SampleReader::reset(std::size_t event_count) {
  tally_ = {std::vector<Weight>(event_count), std::vector<Weight>(resolver_.history().modules().all().size())};
  last_values_.clear();
}

void SampleReader::look_ahead(std::span<const Moment> moments) {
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

bool SampleReader::wants_stack(const Event& event) const {
  return resolver_.detail().stacks && event.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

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
  const bool in_guest =
      record.cpu_mode() == PERF_RECORD_MISC_GUEST_KERNEL || record.cpu_mode() == PERF_RECORD_MISC_GUEST_USER;
  tally_.unprocessable += in_guest ? 1 : 0;
  return !in_guest;
}

bool SampleReader::resolve(const perfdata::RecordView& record, std::uint64_t position) {
  if (!accept(record)) return false;
  const Event& event = *fields_.event;
  sample_.counters = {};
  if (event.has(PERF_SAMPLE_READ) && !read_counters()) return false;

  const Moment moment{events_.timed() ? fields_.time : Timestamp{}, position};
  const ThreadState& thread = resolver_.thread(fields_.pid, fields_.tid, moment);
  sample_.event = &event;
  sample_.time = fields_.time;
  sample_.pid = fields_.pid;
  sample_.tid = fields_.tid;
  sample_.cpu = fields_.cpu;
  sample_.space = thread.space;
  sample_.period = fields_.period;
  sample_.comm = thread.comm;
  sample_.comm_then = thread.comm_then;

  sample_.stack = wants_stack(event) ? stacks_.build(fields_, thread, tally_) : std::span<const Frame>{};
  if (!sample_.stack.empty() && sample_.stack[0].address == fields_.ip &&
      sample_.stack[0].location->in_kernel() == (fields_.cpu_mode() == PERF_RECORD_MISC_KERNEL)) {
    sample_.leaf = sample_.stack[0];
  } else {
    sample_.leaf = {fields_.ip,
                    &resolver_.locate(thread, fields_.cpu_mode(), fields_.ip, Resolver::Role::leaf, fields_.time)};
  }
  if (resolver_.detail().branches) resolve_branches(thread);
  return true;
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
  if (values.id_offset == 0) return true;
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
    counters_.push_back({event, value, value >= last ? value - last : value});
  }
  sample_.counters = counters_;
  return !counters_.empty();
}

}  // namespace hodo::replay
