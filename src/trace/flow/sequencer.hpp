#pragma once

#include <deque>
#include <optional>

#include "base/core/hash_map.hpp"
#include "base/io/progress.hpp"
#include "replay/scan/sample_order.hpp"
#include "trace/flow/trace_workers.hpp"
#include "trace/flow/turn_order.hpp"
#include "trace/input/trace_losses.hpp"

namespace hodo::trace {

/// Who is running on a queue, and how far it has come.
struct Lane {
  std::uint32_t queue = 0;
  Cpu cpu = no_cpu;
  Pid pid = no_pid;
  Tid tid = no_tid;
  std::uint32_t thread = 0;      ///< Dense. Each CPU has its own idle thread.
  Moment moment;                 ///< Of the last record before this point.
  pt::Tsc tsc = 0;               ///< No later step counts as earlier than this.
  std::uint64_t cycle_base = 0;  ///< Add it to a step's cycles to count from the start of the queue.
  bool in_transaction = false;
};

/// Takes the control flow of all queues and the records between, in one order.
class FlowListener {
 public:
  virtual ~FlowListener() = default;

  /// The calls that follow, up to the next `on_turn`, `on_lost_trace` or `on_sample`, are about `lane`, which stays
  /// current.
  virtual void on_turn(const Lane& lane) = 0;
  virtual void on_steps(std::span<const pt::Step> /*steps*/) {}
  /// Some of the runs of one step.
  virtual void on_runs(const pt::Step& /*step*/, std::span<const pt::Run> /*runs*/) {}
  /// In place of those two, if the workers make legs.
  virtual void on_legs(std::span<const pt::Leg> /*legs*/) {}
  /// The event is at the lane's time. `repeated` is set on gaps that perf would not report.
  virtual void on_event(const pt::FlowEvent& event, bool repeated) = 0;
  /// Some of what the lane's thread did is not in the trace, so its calls are no longer known.
  virtual void on_break() = 0;
  virtual void on_tick(pt::Tsc /*tsc*/) {}
  virtual void on_stop() {}
  /// A record that says that the trace buffer filled up.
  virtual void on_lost_trace(const perfdata::Trailer& where) = 0;
  /// A sample of another source, if any were listed.
  virtual void on_sample(Moment /*moment*/) {}
};

/// Merges the queues by time, and gives each stretch of them its thread.
class Sequencer {
 public:
  enum class Order : std::uint8_t {
    by_time,
    /// Only each thread's own flow is in order: a queue keeps its turn from one event or record to the next. With a
    /// fine clock, the queues would otherwise take turns every few instructions.
    by_thread,
  };

  Sequencer(const Schedule& input, TraceWorkers& workers, Order order, bool show_progress);

  /// To be called as the workers' leader.
  void run(FlowListener& listener, replay::SampleOrder* listed);

  /// The dense number of a thread, as in a Lane.
  [[nodiscard]] std::uint32_t thread_number(Tid tid, Cpu cpu);
  [[nodiscard]] const TraceLosses& losses() const { return losses_; }
  /// As Clock::resolution.
  [[nodiscard]] pt::Tsc time_resolution() const { return time_resolution_; }

 private:
  /// Where the kernel is traced, a thread changes at the branch to `__switch_to`. Its record comes a little before or
  /// after, as the trace's clock is coarse.
  enum class SwitchState : std::uint8_t { off, not_tracing, unknown, tracing, awaiting_branch, awaiting_record };

  struct Track {
    Lane lane;
    std::deque<TraceWorkers::Task*> tasks;  ///< The first is in use if `open`.
    bool open = false;
    FlowPosition position;
    std::size_t next_mark = 0;
    bool started = false;
    bool overflowed = false;
    std::uint64_t broke_at = 0;  ///< On the count of turns.
    SwitchState switch_state = SwitchState::off;
    std::optional<ContextSwitch> next_thread;
  };
  struct ThreadSeen {
    std::uint32_t queue = 0;
    std::uint64_t turn = 0;
  };

  void reach(Moment moment);
  void reach_record(Moment moment);
  void run_until(Moment moment);
  void wait_for_turn(Track& track);
  /// Goes on until the track's time reaches `limit`, it must wait for a record, or it ends. Between events it may go
  /// on to `flow_limit`.
  void take_turn(Track& track, pt::Tsc limit, pt::Tsc flow_limit);
  void announce(Track& track);
  [[nodiscard]] bool open_piece(Track& track, pt::Tsc limit);
  void close_piece(Track& track);
  [[nodiscard]] bool pass_flow(Track& track, FlowPosition end, pt::Tsc limit);
  [[nodiscard]] bool pass_legs(Track& track, FlowPosition end, pt::Tsc limit);
  [[nodiscard]] bool pass_mark(Track& track, const FlowMark& mark, pt::Tsc limit);
  void pass_gap(Track& track, const pt::FlowEvent& gap);
  void pass_switch(Track& track);
  void switch_thread(const ContextSwitch& change);
  void switch_thread(Track& track, const ContextSwitch& change);
  void set_thread(Track& track, Pid pid, Tid tid);
  void take_next_thread(Track& track);

  const Schedule& input_;
  TraceWorkers& workers_;
  Order order_;
  FlowListener* listener_ = nullptr;
  TraceLosses losses_;
  Progress progress_;
  std::vector<Track> tracks_;
  HashMap<Cpu, std::vector<Track*>> tracks_by_cpu_;
  std::vector<Track*> timeless_;  ///< The one that is due first is last.
  TurnOrder waiting_;
  HashMap<std::pair<Tid, Cpu>, std::uint32_t> thread_numbers_;
  std::vector<ThreadSeen> threads_;
  std::size_t next_context_switch_ = 0;
  Moment moment_;
  std::uint64_t turns_ = 0;
  pt::Tsc time_resolution_ = 0;
};

}  // namespace hodo::trace
