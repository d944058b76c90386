#include "trace/summary/function_timer.hpp"

#include <algorithm>
#include <bit>

namespace hodo::trace {
namespace {

constexpr unsigned duration_bits = 8;

std::uint32_t bucket_of(pt::Tsc duration) {
  const auto shift = static_cast<unsigned>(std::bit_width(duration >> duration_bits));
  return shift << duration_bits | static_cast<std::uint32_t>(duration >> shift);
}

}  // namespace

void FunctionTimer::add(const Slice& slice) {
  if (slice.moves.empty()) return;
  CallStack& stack = stacks_.try_emplace(slice.tid, static_cast<ActivationListener&>(*this)).first->second;
  switch_to(stack);
  for (const auto& [move, tsc] : slice.moves) {
    if (tsc > stack.now() && !stack.frames().empty())
      times_[stack.frames().back().function].exclusive += tsc - stack.now();
    stack.apply(move, tsc);
  }
  if (first_tsc_ == 0) first_tsc_ = slice.start;
  last_tsc_ = std::max(last_tsc_, stack.now());
}

std::vector<FunctionTime> FunctionTimer::finish() {
  for (auto& [tid, stack] : stacks_) {
    switch_to(stack);
    stack.cut(0);
  }
  for (const auto& [key, bucket] : buckets_) times_[key >> 32].durations.push_back(bucket);
  for (FunctionTime& time : times_) {
    std::sort(time.durations.begin(), time.durations.end(),
              [](const DurationBucket& left, const DurationBucket& right) { return left.longest < right.longest; });
  }
  return std::move(times_);
}

void FunctionTimer::on_open(const Activation& frame, std::size_t depth) {
  if (frame.function >= times_.size()) {
    times_.resize(frame.function + std::size_t{1});
    open_frames_.resize(times_.size());
  }
  ++open_frames_[frame.function];
  if (frame.inferred) ++times_[frame.function].inferred_frames;
  max_depth_ = std::max(max_depth_, depth + 1);
}

void FunctionTimer::on_close(const Activation& frame, std::size_t /*depth*/, pt::Tsc end, store::CallEnd closure) {
  FunctionTime& time = times_[frame.function];
  const pt::Tsc duration = end - frame.start;
  if (--open_frames_[frame.function] == 0) time.inclusive += duration;
  if (frame.inferred) return;
  if (closure == store::CallEnd::skipped) ++time.skipped_calls;
  if (closure == store::CallEnd::cut) {
    ++time.cut_calls;
  } else if (duration != 0) {
    DurationBucket& bucket = buckets_[std::uint64_t{frame.function} << 32 | bucket_of(duration)];
    bucket.longest = std::max(bucket.longest, duration);
    ++bucket.calls;
  }
}

void FunctionTimer::switch_to(CallStack& stack) {
  if (current_ == &stack) return;
  if (current_ != nullptr) {
    for (const Activation& frame : current_->frames()) --open_frames_[frame.function];
  }
  for (const Activation& frame : stack.frames()) ++open_frames_[frame.function];
  current_ = &stack;
}

}  // namespace hodo::trace
