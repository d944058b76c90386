#include "trace/summary/function_timer.hpp"

#include <algorithm>
#include <tuple>

namespace hodo::trace {

/// Counts the regular legs of a selected thread. Without CYC packets the clock seldom ticks, and a branch round the
/// times then pays. With them it would be mispredicted.
template <bool seldom_ticks>
struct FunctionTimer::Tally {
  Row* rows;
  DurationBuckets& durations;

  void run(const Activation& frame, pt::Counts counts, pt::Tsc time) const {
    rows[frame.function].instructions += counts.instructions();
    if (seldom_ticks && time == 0) [[likely]]
      return;
    rows[frame.function].exclusive += time;
  }
  void call(std::uint32_t function) const {
    ++rows[function].open_frames;
    ++rows[function].calls;
  }
  void tail_call(std::uint32_t function) const {
    call(function);
    ++rows[function].tail_calls;
  }
  void close(const Activation& frame, pt::Tsc end, bool has_duration = true) const {
    Row& row = rows[frame.function];
    const pt::Tsc duration = end - frame.start;
    --row.open_frames;
    if (seldom_ticks && duration == 0) [[likely]]
      return;
    row.inclusive += row.open_frames == 0 ? duration : 0;
    if (has_duration && !frame.inferred && frame.selected) [[likely]]
      durations.add(frame.function, duration);
  }
};

void FunctionTimer::on_open(Activation& frame, std::size_t depth) {
  ++rows_[frame.function].open_frames;
  frame.selected = thread_->selected;
  if (!frame.selected) return;
  if (frame.inferred) ++rare_[frame.function].inferred_frames;
  max_depth_ = std::max(max_depth_, depth + 1);
}

void FunctionTimer::on_close(const Activation& frame, pt::Tsc end, store::CallEnd closure) {
  Tally<false>{rows_.data(), durations_}.close(frame, end, closure != store::CallEnd::cut);
  if (frame.inferred || !frame.selected) return;
  if (closure == store::CallEnd::skipped) ++rare_[frame.function].skipped_calls;
  if (closure == store::CallEnd::cut) ++rare_[frame.function].cut_calls;
}

void FunctionTimer::make_rows() {
  for (auto id = static_cast<std::uint32_t>(rows_.size()); id < functions_.size(); ++id) {
    rows_.emplace_back();
    rare_.push_back({is_wanted_(functions_.name_of(id))});
  }
}

void FunctionTimer::switch_to(std::uint32_t thread) {
  while (threads_.size() <= thread) threads_.push_back({CallStack{*this}});
  Thread* const before = std::exchange(thread_, &threads_[thread]);
  if (before == thread_) return;
  if (before != nullptr) {
    for (const Activation& frame : before->stack.frames()) --rows_[frame.function].open_frames;
  }
  for (const Activation& frame : thread_->stack.frames()) ++rows_[frame.function].open_frames;
}

void FunctionTimer::select(bool selected, pt::Tsc tsc) {
  if (selected == thread_->selected) return;
  add({}, tsc);
  if (selected) thread_->unselected_time = std::max(thread_->unselected_time, less_by(tsc, thread_->stack.now()));
  thread_->selected = selected;
}

void FunctionTimer::add(std::span<const pt::Leg> legs) {
  make_rows();
  Thread& thread = *thread_;
  // A thread that the kernel has just switched to is found running, with no branch into it.
  if (thread.stack.frames().empty()) add({Move::Kind::resume, {legs.front().function}}, legs.front().tsc);
  if (!thread.selected) {
    for (const pt::Leg& leg : legs) thread.stack.apply(leg.move(), 0);
    return;
  }
  const auto apply_regular = [&](auto tally) {
    return thread.stack.apply_regular(legs, thread.unselected_time, max_depth_, tally);
  };
  while (!legs.empty()) {
    constexpr std::size_t legs_to_judge_by = 16;
    const bool seldom_ticks = legs[std::min(legs_to_judge_by, legs.size() - 1)].tsc == legs.front().tsc;
    legs = legs.subspan(seldom_ticks ? apply_regular(Tally<true>{rows_.data(), durations_})
                                     : apply_regular(Tally<false>{rows_.data(), durations_}));
    if (legs.empty()) break;
    rows_[legs.front().function].instructions += legs.front().counts.instructions();
    add(legs.front().move(), legs.front().tsc);
    legs = legs.subspan(1);
  }
}

void FunctionTimer::add(const Move& move, pt::Tsc tsc) {
  make_rows();
  CallStack<FunctionTimer>& stack = thread_->stack;
  if (!thread_->selected) return stack.apply(move, 0);
  const bool is_tail_call = move.is_jump() && move.landing.at_entry;
  if (is_tail_call) ++rows_[move.landing.function].tail_calls;
  if (is_tail_call || move.kind == Move::Kind::call) ++rows_[move.landing.function].calls;
  const pt::Tsc now = less_by(tsc, thread_->unselected_time);
  if (!stack.frames().empty()) rows_[stack.frames().back().function].exclusive += less_by(now, stack.now());
  stack.apply(move, now);
}

void FunctionTimer::cut() { thread_->stack.cut(0); }

void FunctionTimer::finish(Summary& summary) {
  for (std::uint32_t thread = 0; thread < threads_.size(); ++thread) {
    switch_to(thread);
    cut();
  }
  std::vector<std::uint64_t> timed_calls(rows_.size());
  for (std::size_t id = 0; id < rows_.size(); ++id) timed_calls[id] = less_by(rows_[id].calls, rare_[id].cut_calls);
  const auto durations = durations_.percentiles(timed_calls);

  for (std::uint32_t id = 0; id < rows_.size(); ++id) {
    const Row& row = rows_[id];
    const pt::FunctionName name = functions_.name_of(id);
    if ((row.instructions == 0 && row.calls == 0) || !is_wanted(id)) continue;
    summary.functions.push_back({.name = std::string{name.name},
                                 .module = std::string{name.module},
                                 .entry_offset = name.entry_offset,
                                 .instructions = row.instructions,
                                 .calls = row.calls,
                                 .tail_calls = row.tail_calls,
                                 .skipped_calls = rare_[id].skipped_calls,
                                 .cut_calls = rare_[id].cut_calls,
                                 .inferred_frames = rare_[id].inferred_frames,
                                 .inclusive = row.inclusive,
                                 .exclusive = row.exclusive,
                                 .durations = durations[id]});
  }
  std::sort(summary.functions.begin(), summary.functions.end(), [](const auto& left, const auto& right) {
    return std::tie(right.instructions, left.module, left.name, left.entry_offset) <
           std::tie(left.instructions, right.module, right.name, right.entry_offset);
  });
  summary.max_call_depth = max_depth_;
}

}  // namespace hodo::trace
