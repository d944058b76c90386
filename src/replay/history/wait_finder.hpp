#pragma once

#include <vector>

#include "base/ledger.hpp"
#include "replay/history/sched_samples.hpp"
#include "replay/history/time_ranges.hpp"

namespace hodo::replay {

/// One life of a thread id, as far as it was recorded.
struct ThreadSpan {
  Pid pid = no_pid;
  Tid tid = no_tid;
  Tid parent = no_tid;  ///< The thread that started it, if that was seen.
  Timestamp start{};
  Timestamp end{};
};

/// A time for which a thread was off its CPU: blocked from `start`, and ready to run from `woken`.
struct Wait {
  Timestamp start{};
  Timestamp woken{};
  Timestamp end{};
  std::uint32_t thread = 0;  ///< Indexes the finder's threads.
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;  ///< The one that it left.
  Cpu next_cpu = no_cpu;
  std::uint32_t region = 0;
  Tid waker = no_tid;
  bool was_preempted = false;
  bool woken_in_interrupt = false;
  RecordedStack stack;
  RecordedStack waker_stack;
  std::uint64_t look = no_record;  ///< The position of a record.
};

/// Follows each thread through a recording's switches, wakings and looks, in order of time. Every moment of a thread's
/// life goes to the listener once, as running or as part of a wait, unless sampling was then paused or records
/// were being lost.
class WaitFinder {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// `region` is that in which it last waited.
    virtual void ran(std::uint32_t thread, Timestamp start, Timestamp end, Cpu cpu, std::uint32_t region) = 0;
    virtual void waited(const Wait& wait) = 0;
  };

  /// Whether the recording has switch records, or the tracepoint of `perf sched record`.
  [[nodiscard]] static bool can_read(const perfdata::Recording& recording);

  WaitFinder(const perfdata::Recording& recording, const SchedEvents& events, const History& history,
             Listener& listener);

  /// Takes the next sample or switch, and the other records that precede it.
  void take(const SchedSample& sample);
  /// After the last sample, takes some more of the other records. Returns false once all are taken.
  bool take_rest();
  [[nodiscard]] const std::vector<ThreadSpan>& threads() const { return spans_; }
  /// Those in which sampling was on and no records were lost.
  [[nodiscard]] const std::vector<TimeRange>& sampled_times() const { return sampled_times_; }
  /// At the end.
  [[nodiscard]] std::vector<ThreadSpan> take_threads() { return std::move(spans_); }
  /// What the kernel spent on the samples that serve the waits.
  [[nodiscard]] std::optional<std::uint64_t> recording_cost_ns() const;
  void add_warnings(Ledger& ledger) const;

 private:
  struct Life {
    enum class State : std::uint8_t { running, off, ended };
    State state = State::running;
    bool is_confirmed = true;         ///< Otherwise it has had no record of its own, and may not be followed.
    bool is_ready = false;            ///< It is off, and known not to be blocked.
    std::uint32_t losses_passed = 0;  ///< By the time of its last record.
    Wait wait;                        ///< While it runs, `end` is when it began to, and the rest is for the next wait.
    Timestamp sampled_at{};           ///< At `wait.stack`.
    RecordedStack last_sample;
    Tid forked_by = no_tid;
    Tid last_ended_child = no_tid;
    Timestamp child_ended_at{};
    // Without wakings, the time spent ready is known only from one look to the next.
    std::optional<std::uint64_t> known_delay_ns;
    std::vector<Wait> unsettled;
  };

  struct LastSwitch {
    Timestamp time{};
    Cpu cpu = no_cpu;
    Tid next = no_tid;
    std::uint32_t losses_passed = 0;
  };

  void take_side_band_before(Moment limit);
  void take_side_band(Moment moment);
  void take_switch_record(const SchedSample& record);
  void take_switch_sample(const SchedSample& sample);
  void add_unseen_switch(const LastSwitch& last, Life* leaving, Timestamp now);
  void take_waking(const SchedSample& sample);
  void take_look(const perfdata::ThreadLook& look, const perfdata::Trailer& trailer, Moment moment);
  void take_exec(Pid pid, Timestamp now);
  void take_exit(const perfdata::TaskRecord& task, Timestamp now);

  Life& begin_life(Pid pid, Tid tid, Timestamp start, Life::State state);
  /// Null once it has ended. `was_off` is its state before this record, if it is new.
  Life* life_of(Pid pid, Tid tid, Timestamp now, bool was_off);
  Life* last_life(Tid tid);
  Life* living(Tid tid);
  void switch_out(Life& life, Timestamp now, Cpu cpu, std::uint32_t region, bool was_preempted);
  void switch_in(Life& life, Timestamp now, Cpu cpu);
  void end_life(Life& life, Timestamp now);
  /// Gives what it has been doing, up to `now`.
  void give_rest(Life& life, Timestamp now);
  void pass_losses(Timestamp now);
  void forget_over_losses(Life& life);
  void settle(Life& life, std::uint64_t delay_ns);
  void give_run(const Life& life, Timestamp end);
  void give(Wait& wait);

  const perfdata::Recording& recording_;
  const History& history_;
  Listener& listener_;
  const SchedEvents& events_;
  bool has_switch_records_;
  Timestamp attached_;
  std::vector<TimeRange> losses_;
  std::vector<TimeRange> sampled_times_;

  std::uint32_t losses_passed_ = 0;
  std::span<const Moment> side_band_;
  std::vector<ThreadSpan> spans_;
  IdMap<Tid, Life> lives_;
  std::array<Life*, 1024> recent_lives_{};
  std::array<LastSwitch, 1024> last_switches_{};  ///< By CPU, where a tracepoint alone tells of them.
  /// Tracepoints give the ids of the first PID namespace, which the recorder may not have been in.
  HashMap<Tid, Tid> local_ids_;
  Timestamp last_;
  std::uint64_t switch_count_ = 0;
  std::uint64_t missing_switches_ = 0;
  std::uint64_t timed_samples_ = 0;
  std::uint64_t serving_samples_ = 0;
  std::uint64_t sampling_ns_ = 0;
};

}  // namespace hodo::replay
