#include "trace/samples/call_replay.hpp"

#include <fmt/core.h>

#include <deque>

#include "base/text/text.hpp"
#include "symbols/names.hpp"
#include "trace/flow/sequencer.hpp"
#include "trace/summary/call_stack.hpp"
#include "trace/summary/function_table.hpp"

namespace hodo::trace {
namespace {

std::string call_name(const pt::FunctionName& function) {
  if (!function.name.empty()) return symbols::demangle(function.name);
  if (function.module.empty()) return "[unknown]";
  const std::string_view module = base_name(function.module);
  return function.entry_offset != 0 ? symbols::name_by_offset(module, function.entry_offset)
                                    : fmt::format("[{}]", module);
}

/// One thread's calls and gaps.
class ThreadCalls final {
 public:
  ThreadCalls(const TraceInput& input, store::CallSink& sink) : input_{input}, sink_{sink} {}
  ThreadCalls(const ThreadCalls&) = delete;
  ThreadCalls& operator=(const ThreadCalls&) = delete;

  void apply(const Move& move, pt::Tsc tsc) {
    if (!gap_cause_.empty()) end_gap(tsc);
    stack_.apply(move, tsc);
  }
  void run_until(pt::Tsc tsc) { stack_.apply({}, tsc); }

  void begin_gap(pt::Tsc tsc, std::string_view cause) {
    if (!gap_cause_.empty()) end_gap(tsc);
    stack_.cut(tsc);
    gap_cause_ = cause;
  }
  [[nodiscard]] bool in_calls() const { return !stack_.frames().empty(); }

  void finish() {
    if (!gap_cause_.empty()) end_gap(0);
    stack_.cut(0);
  }

  void on_open(const Activation& frame, std::size_t /*depth*/) {
    if (frame.start >= region_until_) {
      region_until_ = UINT64_MAX;
      region_ = input_.regions().region_at(who.tid, frame.start, region_until_);
    }
    who.region = region_;
    sink_.begin_call(who, {frame.function, frame.inferred, input_.time_of(frame.start), region_});
  }
  void on_close(const Activation& /*frame*/, pt::Tsc end, store::CallEnd closure) {
    sink_.end_call(who, input_.time_of(end), closure);
  }

  store::CallingThread who;

 private:
  void end_gap(pt::Tsc tsc) {
    const pt::Tsc start = stack_.now();
    run_until(tsc);
    sink_.add_gap(who, input_.time_of(start), input_.time_of(stack_.now()), std::exchange(gap_cause_, {}));
  }

  const TraceInput& input_;
  store::CallSink& sink_;
  CallStack<ThreadCalls> stack_{*this};
  std::uint32_t region_ = 0;
  pt::Tsc region_until_ = 0;
  std::string_view gap_cause_;
};

class CallFollower final : public FlowListener {
 public:
  CallFollower(const TraceInput& input, Sequencer& sequencer, store::CallSink& sink)
      : input_{input}, sequencer_{sequencer}, sink_{sink} {}

  void on_turn(const Lane& lane) override {
    lane_ = &lane;
    thread_ = &thread(lane.thread, lane.pid, lane.tid, lane.cpu, lane.moment);
    code_ = &input_.code_of(lane.pid, lane.tid, lane.moment);
  }

  void on_steps(std::span<const pt::Step> steps) override {
    for (const pt::Step& step : steps) on_runs(step, step.path->runs);
  }

  void on_runs(const pt::Step& step, std::span<const pt::Run> runs) override {
    const pt::Tsc tsc = std::max(step.tsc, lane_->tsc);
    // A thread that the kernel has just switched to is found running, with no branch into it.
    if (!thread_->in_calls()) move({.kind = Move::Kind::resume}, runs.front().start, tsc);
    for (const pt::Run& run : runs) move(Move::of(run, step.target(run)), step.target(run), tsc);
  }

  void on_event(const pt::FlowEvent& event, bool /*repeated*/) override {
    if (event.kind != pt::FlowEvent::Kind::gap) {
      move(Move::of(event), Move::target_of(event), lane_->tsc);
    } else if (event.cause != pt::GapCause::broken_ptwrite) {
      thread_->begin_gap(lane_->tsc, pt::describe(event.cause));
    }
  }

  void on_break() override {
    if (thread_->in_calls()) thread_->begin_gap(0, "Not in the trace");
  }

  void on_lost_trace(const perfdata::Trailer& where) override {
    const Moment moment{where.time, UINT64_MAX};
    thread(sequencer_.thread_number(where.tid, where.cpu), where.pid, where.tid, where.cpu, moment)
        .begin_gap(input_.tsc_of(moment), pt::describe(pt::GapCause::lost_data));
  }

  void finish() {
    for (ThreadCalls& each : threads_) each.finish();
  }

 private:
  void move(Move move, pt::Address target, pt::Tsc tsc) {
    if (move.kind == Move::Kind::none) {
      if (thread_->in_calls()) thread_->run_until(tsc);
      return;
    }
    move.landing = landings_.landing_at(*code_, target);
    for (; named_ <= move.landing.function; ++named_)
      sink_.name_function(named_, call_name(functions_.name_of(named_)));
    thread_->apply(move, tsc);
  }

  ThreadCalls& thread(std::uint32_t number, Pid pid, Tid tid, Cpu cpu, Moment moment) {
    while (threads_.size() <= number) threads_.emplace_back(input_, sink_);
    const ThreadState state = input_.history().thread_at(pid, tid, moment);
    threads_[number].who = {number, state.pid, tid, cpu, state.comm, threads_[number].who.region};
    return threads_[number];
  }

  const TraceInput& input_;
  Sequencer& sequencer_;
  store::CallSink& sink_;
  FunctionTable functions_;
  FunctionCache landings_{functions_};
  std::uint32_t named_ = 0;
  std::deque<ThreadCalls> threads_;
  const Lane* lane_ = nullptr;
  ThreadCalls* thread_ = nullptr;
  const pt::CodeSource* code_ = nullptr;
};

}  // namespace

void replay_calls(replay::Session& session, const TraceInput& input, store::CallSink& sink) {
  const SegmentDecoder::Wanted wanted{.switches = input.switch_addresses()};
  TraceWorkers workers{input, wanted, session.workers()};
  Sequencer sequencer{input, workers, Sequencer::Order::by_time, session.shows_progress()};
  CallFollower follower{input, sequencer, sink};
  workers.run([&] {
    sequencer.run(follower, nullptr);
    follower.finish();
  });
  session.notes().merge(sequencer.losses().ledger());
}

}  // namespace hodo::trace
