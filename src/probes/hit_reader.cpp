#include "probes/hit_reader.hpp"

#include <algorithm>

#include "kernel/system.hpp"
#include "recorder/record_views.hpp"
#include "recorder/system_calls.hpp"

namespace hodo::probes {
namespace {

/// The function has no frame yet, so the chain of frame pointers skips its caller.
GoCallers go_callers(const perfdata::SampleFields& fields) {
  constexpr std::size_t context_and_function = 2 * sizeof(std::uint64_t);
  const Bytes chain = fields.callchain.bytes();
  if (fields.user_stack.size() < sizeof(RuntimeAddress) || chain.size() < context_and_function) return {};
  return {load<RuntimeAddress>(fields.user_stack.data()),
          perfdata::Packed<std::uint64_t>{chain.subspan(context_and_function)},
          fields.callchain.size() <= fields.event->attr.sample_max_stack};
}

}  // namespace

void HitReader::add_event(const perf_event_attr& attr, std::span<const std::uint64_t> ids, HitSource source,
                          std::size_t counters) {
  const perfdata::EventId event = events_.add(bytes_of(attr)).id;
  for (const std::uint64_t id : ids) events_.add_sample_id(event, id);
  sources_.push_back(source);
  counters_ = counters;
}

void HitReader::add_round(Bytes records) {
  const Timestamp settled = newest_;
  recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    const Timestamp time =
        record.header.type == PERF_RECORD_SAMPLE ? events_.order_of_sample(record.body) : events_.trailer(record).time;
    pending_.push_back({time, static_cast<std::uint32_t>(whole.data() - records.data())});
    newest_ = std::max(newest_, time);
  });
  std::ranges::stable_sort(pending_, {}, &Pending::time);
  still_held_.clear();
  std::size_t kept = 0;
  for (const Pending& entry : pending_) {
    const Bytes rest = (entry.is_held ? Bytes{held_} : records).subspan(entry.offset);
    const perfdata::RecordView record = recorder::first_record_view(rest);
    if (entry.time <= settled) {
      take(record, entry.time);
    } else {
      pending_[kept++] = {entry.time, static_cast<std::uint32_t>(still_held_.size()), true};
      still_held_.insert(still_held_.end(), rest.begin(), rest.begin() + record.header.size);
    }
  }
  pending_.resize(kept);
  held_.swap(still_held_);
}

void HitReader::flush() {
  add_round({});
  cut_all(newest_);
}

void HitReader::cut_all(Timestamp now) {
  matcher_.cut_all([&](Tid tid) { return advance(thread_of(tid), now); });
}

std::string HitReader::thread_name(Tid tid) const {
  const auto found = threads_.find(tid);
  return found != threads_.end() && !found->second.name.empty() ? found->second.name : kernel::thread_name(raw(tid));
}

HitReader::Thread& HitReader::thread_of(Tid tid) { return threads_[tid]; }

const Amounts& HitReader::advance(Thread& thread, Timestamp now) {
  if (thread.running_since != Timestamp{})
    thread.amounts.columns[Amounts::on_cpu] += now - std::exchange(thread.running_since, now);
  thread.amounts.columns[Amounts::time] = raw(now);
  return thread.amounts;
}

RegionIndex HitReader::region_of_system_call(std::uint64_t number) {
  const auto [entry, is_new] = system_calls_.try_emplace(number);
  if (is_new) entry->second = plan_.regions.intern(recorder::system_call_name(static_cast<std::int64_t>(number)));
  return entry->second;
}

void HitReader::take(const perfdata::RecordView& record, Timestamp time) {
  const std::uint32_t type = record.header.type;
  if (type == PERF_RECORD_SAMPLE) return take_sample(record);
  if (type == PERF_RECORD_LOST) {
    lost_records_ += Cursor{record.body}.read<std::array<std::uint64_t, 2>>()[1];
    cut_all(time);
  } else if (perfdata::is_switch(type)) {
    const perfdata::Trailer trailer = events_.trailer(record);
    const auto found = threads_.find(trailer.tid);
    if (found == threads_.end()) return;
    Thread& thread = found->second;
    const bool leaves = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    static_cast<void>(advance(thread, time));
    thread.running_since = leaves ? Timestamp{} : time;
    thread.amounts.columns[Amounts::switches] += leaves ? 1 : 0;
    thread.amounts.columns[Amounts::migrations] += std::exchange(thread.cpu, trailer.cpu) != trailer.cpu ? 1 : 0;
  } else if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
    Thread& thread = thread_of(comm->tid);
    if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
      matcher_.end_thread({.tid = comm->tid, .amounts = advance(thread, time)}, true);
    thread.name = comm->name;
  } else if (const auto task = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT
                                   ? perfdata::TaskRecord::parse(record)
                                   : std::nullopt) {
    if (type == PERF_RECORD_FORK)
      return static_cast<void>(threads_.insert_or_assign(task->tid, Thread{.name = thread_name(task->parent_tid)}));
    matcher_.end_thread({.tid = task->tid, .amounts = advance(thread_of(task->tid), time)}, false);
    threads_.erase(task->tid);
  }
}

void HitReader::take_sample(const perfdata::RecordView& record) {
  using enum HitSource::Kind;
  const perfdata::Event* event = events_.of_sample(record.body);
  if (event == nullptr || parse_sample(*event, record, fields_) != perfdata::SampleFault::none) return;
  Thread& thread = thread_of(fields_.tid);
  if (thread.running_since == Timestamp{}) thread.running_since = fields_.time;
  thread.cpu = fields_.cpu;
  const std::size_t first = fields_.counters.size() - counters_;
  for (std::size_t counter = 0; counter < counters_; ++counter)
    thread.amounts.columns[Amounts::first_counter + counter] = fields_.counters.value(first + counter);
  const auto& registers = fields_.user_registers.values;
  const auto register_at = [&](std::size_t index) { return index < registers.size() ? registers[index] : 0; };
  constexpr std::uint64_t carry_or_zero = 0x41;
  const bool is_below_or_equal = (register_at(1) & carry_or_zero) != 0;
  Hit hit{fields_.pid, fields_.tid, register_at(0), register_at(2), advance(thread, fields_.time)};
  hit.address = fields_.ip;
  const HitSource& source = sources_[raw(event->id)];
  const std::uint64_t number =
      source.kind == breakpoint ? source.place : source.field.number(fields_.raw).value_or(UINT64_MAX);
  if (source.kind == system_call_entry || source.kind == system_call_exit) {
    // The return from a signal handler has lost its number by its end.
    static const auto signal_return =
        static_cast<std::uint64_t>(recorder::system_call_number("rt_sigreturn").value_or(-1));
    matcher_.add(hit, source.kind == system_call_entry ? Role::begin : Role::end,
                 region_of_system_call(number == UINT64_MAX ? signal_return : number));
  } else if (number < places_.size()) {
    for (const Site& site : places_[number]) {
      hit.may_be_repeat = source.kind == breakpoint && !site.is_stack_check;
      if (site.is_stack_check && is_below_or_equal) continue;
      if (site.role == Role::go_enter) {
        matcher_.start_in_go(hit, site, go_callers(fields_));
      } else {
        matcher_.add(hit, site.role, site.region);
      }
    }
  }
}

}  // namespace hodo::probes
