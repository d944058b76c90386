#include "live/live_unwinder.hpp"

#include <algorithm>

#include "recorder/record_views.hpp"

namespace hodo::live {

using perfdata::Event;
using perfdata::Moment;
using store::ResolvedAddress;
using store::StackEnd;

LiveUnwinder::LiveUnwinder(perfdata::Preamble& preamble, symbols::SearchOptions search, std::size_t first_event)
    : events_{recorder::event_list_of(preamble)},
      first_event_{first_event},
      first_wait_event_{preamble.events.size() - preamble.wait_events},
      search_{std::move(search)},
      tasks_{preamble} {
  header_.metadata.emplace_back(perfdata::recording_id_key, "");
  renew_readers();
  for (auto& event : std::span{preamble.events}.subspan(first_event)) {
    if ((event.attr.sample_type & PERF_SAMPLE_STACK_USER) == 0) continue;
    event.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    event.attr.sample_regs_user = 0;
    event.attr.sample_stack_user = 0;
    event.attr.exclude_callchain_user = 0;
  }
}

/// Data mappings were tracked only for another tool's unwinder, unless samples have data addresses.
bool LiveUnwinder::is_unwanted(const perfdata::RecordView& record) const {
  return record.header.type == PERF_RECORD_MMAP2 && first_event_ == 0 &&
         (record.header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 &&
         std::ranges::none_of(events_.all(), [](const Event& event) { return event.has(PERF_SAMPLE_ADDR); });
}

void LiveUnwinder::add(Bytes records) { round_.put(records); }

void LiveUnwinder::learn_mappings(Bytes records) {
  side_band_.clear();
  recorder::for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    if (!replay::History::is_changed_by(record) || is_unwanted(record)) return;
    side_band_.push_back({events_.trailer(record).time, static_cast<std::uint64_t>(whole.data() - records.data())});
  });
  std::sort(side_band_.begin(), side_band_.end());
  for (const Moment moment : side_band_) {
    learnt_up_to_ = {std::max(learnt_up_to_.time, moment.time), learnt_up_to_.position + 1};
    readers_->history.apply(recorder::first_record_view(records.subspan(moment.position)), learnt_up_to_);
  }
  readers_->names.admit_new_modules();
  readers_->resolver.forget_threads();
}

void LiveUnwinder::renew_readers() {
  constexpr std::uint64_t least_between_renewals = 50'000;
  readers_.emplace(header_, search_);
  learnt_up_to_ = {};
  perfdata::ByteBuilder running;
  tasks_.write(running);
  learn_mappings(running.bytes());
  renewal_due_ = 2 * learnt_up_to_.position + least_between_renewals;
}

Bytes LiveUnwinder::end_round() {
  if (learnt_up_to_.position >= renewal_due_) renew_readers();
  learn_mappings(round_.bytes());
  result_.clear();
  recorder::for_each_record_view(held_back_.bytes(),
                                 [&](const perfdata::RecordView& record, Bytes) { rewrite(record, false); });
  held_back_.clear();
  const Timestamp settled = newest_sample_;
  recorder::for_each_record_view(round_.bytes(), [&](const perfdata::RecordView& record, Bytes whole) {
    if (is_unwanted(record)) return;
    tasks_.add(record, whole);
    if (record.header.type != PERF_RECORD_SAMPLE) return result_.put(whole);
    const Timestamp time = events_.order_of_sample(record.body);
    newest_sample_ = std::max(newest_sample_, time);
    // All mappings before an older one have come, and a round later it would be out of order.
    if (!rewrite(record, /*may_wait=*/time >= settled)) held_back_.put(whole);
  });
  round_.clear();
  tasks_.forget_the_past();
  return result_.bytes();
}

bool LiveUnwinder::rewrite(const perfdata::RecordView& record, bool may_wait) {
  const Event* event = events_.of_sample(record.body);
  const bool has_copy = event != nullptr && raw(event->id) >= first_event_ && event->has(PERF_SAMPLE_STACK_USER) &&
                        perfdata::parse_sample(*event, record, fields_) == perfdata::SampleFault::none;
  auto user_frames = has_copy && has_own_user_state()
                         ? readers_->stacks.unwind_user(
                               fields_, readers_->resolver.thread(fields_.pid, fields_.tid, {fields_.time, UINT64_MAX}))
                         : std::span<const ResolvedAddress>{};
  const bool left_mappings =
      readers_->stacks.end() == StackEnd::no_unwind_data || readers_->stacks.end() == StackEnd::bad_unwind_data;
  if (may_wait && !user_frames.empty() && left_mappings) return false;
  // A waker that is not recorded has no mappings, and its addresses are none of the recording's business.
  if (!user_frames.empty() && raw(event->id) >= first_wait_event_ &&
      user_frames.front().location->module_kind == store::Module::Kind::unknown)
    user_frames = {};

  const std::size_t start = result_.begin_record(PERF_RECORD_SAMPLE, record.header.misc);
  if (has_copy) {
    const Bytes chain = fields_.callchain.bytes();
    result_.put({record.body.data(), chain.data() - 8});
    put_chain(user_frames);
    result_.put({std::to_address(chain.end()), fields_.user_state.data()});
    result_.put({std::to_address(fields_.user_state.end()), std::to_address(record.body.end())});
  } else {
    result_.put(record.body);
  }
  result_.end_record(start);
  return true;
}

/// A waking is also given to the woken thread's event. The kernel then leaves the waker's frames out of the chain, yet
/// copies its stack, which may be any program's.
bool LiveUnwinder::has_own_user_state() const {
  if (fields_.user_registers.values.empty()) return false;
  if (fields_.event->attr.exclude_callchain_user || fields_.event->attr.type != PERF_TYPE_TRACEPOINT) return true;
  for (std::size_t i = 0; i < fields_.callchain.size(); ++i) {
    if (fields_.callchain[i] == static_cast<std::uint64_t>(PERF_CONTEXT_USER)) return true;
  }
  return false;
}

void LiveUnwinder::put_chain(std::span<const ResolvedAddress> user_frames) {
  const std::size_t count_at = result_.size();
  result_.u64(0);
  // The kernel's own chain of user frames has served its purpose.
  for (std::size_t i = 0;
       i < fields_.callchain.size() && fields_.callchain[i] != static_cast<std::uint64_t>(PERF_CONTEXT_USER); ++i)
    result_.u64(fields_.callchain[i]);
  if (!user_frames.empty()) {
    // The chain must fit where the copy was.
    const std::size_t room = std::max<std::size_t>(fields_.user_state.size() / 8, 4) - 3;
    const StackEnd end = user_frames.size() > room ? StackEnd::depth_limit : readers_->stacks.end();
    // Readers begin a chain in the sample's own mode.
    if (fields_.cpu_mode() != PERF_RECORD_MISC_USER || result_.size() > count_at + 8)
      result_.u64(static_cast<std::uint64_t>(PERF_CONTEXT_USER));
    for (const ResolvedAddress& frame : user_frames.first(std::min(room, user_frames.size())))
      result_.u64(raw(frame.address));
    if (readers_->stacks.has_inferred_frames()) result_.u64(replay::recorded_inference);
    if (end != StackEnd::whole) result_.u64(replay::recorded_stack_end + raw(end));
  }
  result_.replace(count_at, std::uint64_t{(result_.size() - count_at) / 8 - 1});
}

}  // namespace hodo::live
