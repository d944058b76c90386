#include "trace/samples/call_replay.hpp"

#include <deque>

#include "replay/scan/session.hpp"
#include "trace/samples/sequencer.hpp"
#include "trace/summary/function_table.hpp"

namespace hodo::replay {
namespace {

/// One thread's calls and gaps.
class CallingThread final : public pt::FrameListener {
 public:
  CallingThread(const TraceInput& input, CallListener& listener) : input_{input}, listener_{listener} {}
  CallingThread(const CallingThread&) = delete;
  CallingThread& operator=(const CallingThread&) = delete;

  void apply(const pt::Move& move, pt::Tsc tsc) {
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

  void on_open(const pt::Frame& frame, std::size_t /*depth*/) override {
    listener_.on_open(who, {frame.function, frame.inferred, input_.time_of(frame.start)});
  }
  void on_close(const pt::Frame& /*frame*/, std::size_t /*depth*/, pt::Tsc end, pt::Closure closure) override {
    listener_.on_close(who, input_.time_of(end), closure);
  }

  TracedThread who;

 private:
  void end_gap(pt::Tsc tsc) {
    const pt::Tsc start = stack_.now();
    run_until(tsc);
    listener_.on_gap(who, input_.time_of(start), input_.time_of(stack_.now()), std::exchange(gap_cause_, {}));
  }

  const TraceInput& input_;
  CallListener& listener_;
  pt::CallStack stack_{*this};
  std::string_view gap_cause_;
};

class CallFollower final : public FlowListener {
 public:
  CallFollower(const TraceInput& input, Sequencer& sequencer, CallListener& listener)
      : input_{input}, sequencer_{sequencer}, listener_{listener} {}

  void on_turn(const Lane& lane) override {
    lane_ = &lane;
    thread_ = &thread(lane.thread, lane.pid, lane.tid, lane.cpu, lane.moment);
    Moment until = perfdata::end_of_time;
    code_ = &input_.code_of(lane.pid, lane.tid, lane.moment, until);
  }

  void on_steps(std::span<const pt::Step> steps) override {
    for (const pt::Step& step : steps) on_runs(step, step.path->runs);
  }

  void on_runs(const pt::Step& step, std::span<const pt::Run> runs) override {
    const pt::Tsc tsc = std::max(step.tsc, lane_->tsc);
    // A thread that the kernel has just switched to is found running, with no branch into it.
    if (!thread_->in_calls()) move({.kind = pt::Move::Kind::resume}, runs.front().start, tsc);
    for (const pt::Run& run : runs) move(pt::Move::of(run, step.target(run)), step.target(run), tsc);
  }

  void on_event(const pt::Event& event, bool /*repeated*/) override {
    if (event.kind != pt::Event::Kind::gap) {
      move(pt::Move::of(event), pt::Move::target_of(event), lane_->tsc);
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
    for (CallingThread& each : threads_) each.finish();
  }

 private:
  void move(pt::Move move, pt::Address target, pt::Tsc tsc) {
    if (move.kind == pt::Move::Kind::none) {
      if (thread_->in_calls()) thread_->run_until(tsc);
      return;
    }
    move.place = places_.at(*code_, target);
    for (; named_ <= move.place.function; ++named_) listener_.on_function(named_, functions_.names()[named_]);
    thread_->apply(move, tsc);
  }

  CallingThread& thread(std::uint32_t number, Pid pid, Tid tid, Cpu cpu, Moment moment) {
    while (threads_.size() <= number) threads_.emplace_back(input_, listener_);
    const ThreadState state = input_.history().thread_at(pid, tid, moment);
    threads_[number].who = {number, state.pid, tid, cpu, state.comm};
    return threads_[number];
  }

  const TraceInput& input_;
  Sequencer& sequencer_;
  CallListener& listener_;
  pt::FunctionTable functions_;
  pt::PlaceCache places_{functions_};
  std::uint32_t named_ = 0;
  std::deque<CallingThread> threads_;
  const Lane* lane_ = nullptr;
  CallingThread* thread_ = nullptr;
  const pt::CodeSource* code_ = nullptr;
};

}  // namespace

void replay_calls(Session& session, CallListener& listener) {
  const TraceInput& input = *session.trace();
  const SegmentDecoder::Wanted wanted{.switches = input.switch_addresses()};
  TraceWorkers workers{input, wanted, session.workers()};
  Sequencer sequencer{input, workers, wanted.switches.switch_to != 0, session.options().progress};
  CallFollower follower{input, sequencer, listener};
  workers.run([&] {
    sequencer.run(follower, false);
    follower.finish();
  });
  session.notes().merge(sequencer.losses().ledger());
}

}  // namespace hodo::replay
