#include "live/live_unwinder.hpp"

#include <algorithm>

#include "recorder/record_views.hpp"

namespace hodo::live {

using perfdata::Event;
using perfdata::Moment;
using store::ResolvedAddress;
using store::StackEnd;

LiveUnwinder::LiveUnwinder(perfdata::Preamble& preamble) {
  for (auto& event : preamble.events) {
    const perfdata::EventId id = events_.add(bytes_of(event.attr)).id;
    for (const auto sample_id : event.ids) events_.add_sample_id(id, sample_id);
    if ((event.attr.sample_type & PERF_SAMPLE_STACK_USER) == 0) continue;
    event.attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    event.attr.sample_regs_user = 0;
    event.attr.sample_stack_user = 0;
    event.attr.exclude_callchain_user = 0;
  }
}

/// Data mappings were tracked only for another tool's unwinder, unless samples have data addresses.
bool LiveUnwinder::is_unwanted(const perfdata::RecordView& record) const {
  return record.header.type == PERF_RECORD_MMAP2 && (record.header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 &&
         std::ranges::none_of(events_.all(), [](const Event& event) { return event.has(PERF_SAMPLE_ADDR); });
}

void LiveUnwinder::add(Bytes records) { round_.put(records); }

void LiveUnwinder::learn_mappings() {
  side_band_.clear();
  recorder::for_each_record_view(round_.bytes(), [&](const perfdata::RecordView& record, Bytes whole) {
    if (record.header.type == PERF_RECORD_SAMPLE || is_unwanted(record)) return;
    side_band_.push_back(
        {events_.trailer(record).time, static_cast<std::uint64_t>(whole.data() - round_.bytes().data())});
  });
  std::sort(side_band_.begin(), side_band_.end());
  for (const Moment moment : side_band_) {
    learnt_up_to_ = {std::max(learnt_up_to_.time, moment.time), learnt_up_to_.position + 1};
    history_.apply(recorder::first_record_view(round_.bytes().subspan(moment.position)), learnt_up_to_);
  }
  names_.admit_new_modules();
  resolver_.forget_threads();
}

Bytes LiveUnwinder::end_round() {
  learn_mappings();
  result_.clear();
  recorder::for_each_record_view(held_back_.bytes(),
                                 [&](const perfdata::RecordView& record, Bytes) { rewrite(record, false); });
  held_back_.clear();
  recorder::for_each_record_view(round_.bytes(), [&](const perfdata::RecordView& record, Bytes whole) {
    if (is_unwanted(record)) return;
    if (record.header.type != PERF_RECORD_SAMPLE) return result_.put(whole);
    if (!rewrite(record, true)) held_back_.put(whole);
  });
  round_.clear();
  return result_.bytes();
}

bool LiveUnwinder::rewrite(const perfdata::RecordView& record, bool may_wait) {
  const Event* event = events_.of_sample(record.body);
  const bool has_copy = event != nullptr && event->has(PERF_SAMPLE_STACK_USER) &&
                        perfdata::parse_sample(*event, record, fields_) == perfdata::SampleFault::none;
  const auto user_frames =
      has_copy && !fields_.user_registers.values.empty()
          ? stacks_.unwind_user(fields_, resolver_.thread(fields_.pid, fields_.tid, {fields_.time, UINT64_MAX}))
          : std::span<const ResolvedAddress>{};
  const bool left_mappings = stacks_.end() == StackEnd::no_unwind_data || stacks_.end() == StackEnd::bad_unwind_data;
  if (may_wait && !user_frames.empty() && left_mappings) return false;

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

void LiveUnwinder::put_chain(std::span<const ResolvedAddress> user_frames) {
  const std::size_t count_at = result_.size();
  result_.u64(0);
  result_.put(fields_.callchain.bytes());
  if (!user_frames.empty()) {
    // The chain must fit where the copy was.
    const std::size_t room = std::max<std::size_t>(fields_.user_state.size() / 8, 3) - 2;
    const StackEnd end = user_frames.size() > room ? StackEnd::depth_limit : stacks_.end();
    result_.u64(static_cast<std::uint64_t>(PERF_CONTEXT_USER));
    for (const ResolvedAddress& frame : user_frames.first(std::min(room, user_frames.size())))
      result_.u64(raw(frame.address));
    if (end != StackEnd::whole) result_.u64(replay::recorded_stack_end + raw(end));
  }
  result_.replace(count_at, std::uint64_t{(result_.size() - count_at) / 8 - 1});
}

}  // namespace hodo::live
