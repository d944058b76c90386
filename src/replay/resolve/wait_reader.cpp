#include "replay/resolve/wait_reader.hpp"

#include <algorithm>

#include "base/core/mix.hpp"
#include "perfdata/wait_causes.hpp"

namespace hodo::replay {

using perfdata::WaitCause;

WaitReader::WaitReader(const perfdata::Recording& recording, SampleReader& reader, const Event& event)
    : recording_{recording},
      reader_{reader},
      event_{event},
      runnable_{reader.resolver().marker("[runnable]")},
      no_stack_{.digest = 1,
                .frames = {{{}, &reader.resolver().marker("[waiting: no stack]")}},
                .runnable_frames = {{{}, &runnable_}}},
      fields_{.event = &event} {}

const WaitReader::Clues& WaitReader::find_clues(const Location& location) {
  if (location.index >= clues_.size()) clues_.resize(2 * std::size_t{location.index} + 1);
  Clues& clues = clues_[location.index];
  clues.is_known = true;
  if (!location.in_kernel() || !location.resolved()) return clues;
  const std::string_view name = location.function->name;
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  clues.is_scheduler = (has("schedule") && !has("io_schedule") && !has("poll")) || has("sched_switch") ||
                       has("task_sched_out") || has("__switch_to");
  clues.polls = perfdata::is_polling(name);
  clues.ends_thread = name == "do_exit";
  clues.serves_interrupt = has("irq_exit") || has("ksoftirqd") || has("sysvec_") || has("_interrupt") || has("el1_irq");
  clues.serves_timer = name == "hrtimer_wakeup" || name == "process_timeout" || name == "timerfd_tmrproc";
  clues.cause = perfdata::cause_by_name(name);
  if (has("_sys_") || name.starts_with("ksys_")) clues.system_call = name.substr(name.find("sys_") + 4);
  return clues;
}

void WaitReader::study(const Sample& sample, KnownStack& known) {
  const auto frames = sample.stack.empty() ? std::span{&sample.leaf, 1} : sample.stack;
  known.frames.assign(frames.begin(), frames.end());
  known.scheduler_frames = 0;
  while (known.scheduler_frames + 1 < frames.size() && clues_of(*frames[known.scheduler_frames].location).is_scheduler)
    ++known.scheduler_frames;
  const auto is_in_kernel = [](const ResolvedAddress& frame) { return frame.location->in_kernel(); };
  known.runnable_frames.assign(1, {{}, &runnable_});
  known.runnable_frames.insert(known.runnable_frames.end(), std::ranges::find_if_not(frames, is_in_kernel),
                               frames.end());

  Clues& wait = known.of_wait = {};
  Clues& waking = known.of_waking = {};
  // The sample of a lock's holder is of whatever it was doing.
  const bool is_waking = sample.event->attr.type == PERF_TYPE_TRACEPOINT && !sample.event->samples_switches();
  for (std::size_t index = 0; index < frames.size() && frames[index].location->in_kernel(); ++index) {
    const Clues& clues = clues_of(*frames[index].location);
    if (index >= known.scheduler_frames) {
      wait.is_known |= frames[index].location->resolved();
      if (wait.cause == WaitCause::unknown) std::tie(wait.cause, wait.polls) = std::pair{clues.cause, clues.polls};
      if (!clues.system_call.empty()) wait.system_call = clues.system_call;
    }
    if (!is_waking) continue;
    waking.ends_thread |= clues.ends_thread;
    waking.serves_interrupt |= clues.serves_interrupt;
    waking.serves_timer |= clues.serves_timer;
    if (waking.cause == WaitCause::unknown && !clues.polls) waking.cause = clues.cause;
  }
}

const WaitReader::KnownStack& WaitReader::stack_in(KnownStacks& stacks, RecordedStack stack) {
  if (!stack.exists()) return no_stack_;
  auto& slot = stacks[slot_of(stack)];
  if (knows(stacks, stack)) return *slot;
  // Its function must not depend on whether the reader wants stacks.
  const Sample* sample = reader_.peek(stack.position, /*needs_stack=*/true);
  if (sample == nullptr) return no_stack_;
  if (!slot) slot = std::make_unique<KnownStack>();
  KnownStack& known = *slot;
  study(*sample, known);
  const auto may_change = [](const ResolvedAddress& frame) { return frame.location->depends_on_time; };
  known.digest = std::ranges::any_of(known.frames, may_change) ? RecordedStack::no_digest : stack.digest;
  known.comm = sample->comm;
  return known;
}

void WaitReader::resolve(const Wait& wait) {
  if (std::exchange(resolved_, {wait.thread, wait.start}) == std::pair{wait.thread, wait.start}) return;
  stack_ = &stack_in(waiters_, wait.stack);
  const ThreadState& thread = reader_.resolver().thread(wait.pid, wait.tid, {wait.start, UINT64_MAX});
  sample_.pid = wait.pid;
  sample_.tid = wait.tid;
  sample_.region = wait.region;
  sample_.comm = thread.comm;
  sample_.comm_then = thread.comm_then;
}

void WaitReader::give(Timestamp start, Timestamp end, Cpu cpu, std::span<const ResolvedAddress> stack,
                      SampleSink& sink) {
  sample_.time = start;
  sample_.period = end - start;
  sample_.cpu = cpu;
  sample_.leaf = stack.front();
  sample_.stack =
      reader_.resolver().columns().stacks && stack_ != &no_stack_ ? stack : std::span<const ResolvedAddress>{};
  sink.add(sample_);
}

void WaitReader::read_blocked(const Wait& wait, SampleSink& sink) {
  resolve(wait);
  details_ = {};
  if (reader_.resolver().columns().wait_causes) find_cause(wait);
  give(wait.start, wait.woken, wait.cpu, std::span{stack_->frames}.subspan(stack_->scheduler_frames), sink);
}

void WaitReader::read_runnable(const Wait& wait, SampleSink& sink) {
  resolve(wait);
  details_ = {.is_runnable = true, .cause = WaitCause::runnable, .digest = stack_->digest};
  give(wait.woken, wait.end, wait.next_cpu, stack_->runnable_frames, sink);
}

const WaitReader::KnownStack& WaitReader::find_waker(const Wait& wait) {
  const KnownStack& waking = stack_in(wakers_, wait.waker_stack);
  if (wait.waker == no_tid && !wait.waker_stack.exists()) return waking;
  if (wait.woken_in_interrupt || waking.of_waking.serves_interrupt || waking.of_waking.serves_timer) {
    // Its stack is of whatever was interrupted.
    details_.interrupt = waking.of_waking.serves_timer ? "[timer]" : "[interrupt]";
    return waking;
  }
  details_.waker = wait.waker;
  if (&waking != &no_stack_) details_.waker_stack = waking.frames;
  details_.waker_comm = &waking != &no_stack_
                            ? waking.comm
                            : reader_.resolver().thread(no_pid, wait.waker, {wait.woken, UINT64_MAX}).comm;
  return waking;
}

void WaitReader::find_cause(const Wait& wait) {
  const bool has_kernel_names = stack_->of_wait.is_known;
  bool polls = stack_->of_wait.polls;
  WaitCause& cause = details_.cause = stack_->of_wait.cause;
  details_.system_call = stack_->of_wait.system_call;
  if (wait.look != no_record && !has_kernel_names) {
    const auto record = recording_.record_at(wait.look);
    perfdata::for_each_own_item<perfdata::ThreadLook>(record, [&](const perfdata::ThreadLook& look) {
      cause = look.cause < WaitCause::runnable || look.cause == WaitCause::other ? look.cause : WaitCause::unknown;
      details_.system_call = text_before_nul(
          slice(record.body, sizeof(perfdata::OwnRecordHead) + offsetof(perfdata::ThreadLook, system_call),
                look.system_call.size()));
    });
    polls = cause != WaitCause::sleep && perfdata::is_polling(details_.system_call);
  }
  if (cause == WaitCause::unknown && has_kernel_names) cause = WaitCause::other;

  const KnownStack& waker_stack = find_waker(wait);
  const Clues& waking = waker_stack.of_waking;
  // A thread is joined through a futex. Other locks are only given up when their holder ends.
  const bool is_no_join =
      cause == WaitCause::lock && !details_.system_call.empty() && !details_.system_call.starts_with("futex");
  const bool waker_ends = waking.ends_thread && details_.interrupt.empty() && !is_no_join;
  const bool is_guess = !wait.waker_stack.exists() && wait.waker != no_tid;
  const bool waits_for_signal = cause == WaitCause::sleep && details_.system_call.find("sig") != std::string_view::npos;
  if (is_guess && (cause == WaitCause::sleep || cause == WaitCause::network) && !polls && !waits_for_signal) {
    // A child ended meanwhile, by chance.
    details_.waker = no_tid;
    details_.waker_comm = nullptr;
  } else if ((waker_ends && cause != WaitCause::file && (polls || cause != WaitCause::network)) ||
             (is_guess && (polls || waits_for_signal))) {
    cause = WaitCause::child;
  } else if (polls && wait.waker_stack.exists()) {
    cause = waking.serves_timer ? WaitCause::sleep
            : waking.cause == WaitCause::network || waking.cause == WaitCause::file || waking.cause == WaitCause::sleep
                ? waking.cause
                : cause;
  }
  if (stack_->digest == RecordedStack::no_digest || waker_stack.digest == RecordedStack::no_digest) return;
  const std::uint64_t waker = details_.waker_comm != nullptr ? raw(details_.waker_comm->id) + std::uint64_t{1} : 0;
  details_.digest =
      mix(mix(stack_->digest, waker_stack.digest), waker << 16 | details_.interrupt.size() << 8 | raw(cause));
}

}  // namespace hodo::replay
