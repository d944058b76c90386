#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/ring.hpp"
#include "sampling/overflow.hpp"
#include "sampling/set_group.hpp"
#include "sampling/totals.hpp"

namespace hodo::sampling {

struct ThreadSetup {
  pid_t tid = 0;
  std::uint64_t stream = 0;  ///< Gives each thread its own random periods.
  Interruption interruption;
  std::size_t ring_pages = 8;  ///< Fewer are taken if locked memory is short.
  bool start_on_exec = false;
};

/// Runs a ThreadPlan in one thread. While the thread is halted by an overflow, its owner calls `begin_service`, `next`
/// until it gives nothing, and `end_service`. Only the constructor allocates or throws.
class ThreadCounters {
 public:
  ThreadCounters(const ThreadPlan& plan, const ThreadSetup& setup);

  /// Switches sampling on or off. It starts off, unless `start_on_exec`.
  void set_running(bool running) noexcept;

  void begin_service() noexcept;
  /// The next waiting sample, valid until the next call. It may also be called while the thread runs.
  [[nodiscard]] const Overflow* next() noexcept;
  /// Sets the next periods, switches sets if it is time, and lets the counters go on.
  void end_service() noexcept;

  /// Stops the counters until `end_service`.
  void pause() noexcept;
  /// Makes this counter's next period the long one.
  void hand_over(const PlannedCounter& counter) noexcept { state_of(counter).handed_over = true; }
  /// Takes back the last sample of `next`, for which there was no room.
  void discard(const Overflow& overflow) noexcept;
  /// Between these two, events are counted as uncovered and periods stand still. Call them during a service.
  void freeze() noexcept;
  void thaw() noexcept;

  /// The thread has a new id, as after exec in any but the main thread.
  void rename(pid_t tid) noexcept;
  /// Readable when the ring is half full.
  [[nodiscard]] int ring_fd() const noexcept { return ring_owner_.fd(); }
  /// Brings the totals up to date.
  [[nodiscard]] const Totals& totals() noexcept;

 private:
  struct CounterState {
    PeriodSchedule schedule;
    std::uint64_t wanted = 0;      ///< The length drawn for the period in progress.
    std::uint64_t programmed = 0;  ///< The length that the kernel repeats; 0 if its period must be started again.
    std::uint64_t overflows_this_turn = 0;
    bool overflowed = false;
    bool handed_over = false;
    std::array<std::uint64_t, max_set_size> last{};  ///< Each member's covered count at this counter's last sample.
  };
  struct SetState {
    SetGroup group;
    std::vector<CounterState> counters;
    std::array<std::uint64_t, max_set_size> skipped{};  ///< Each member's events while frozen.
  };

  void open_sets();
  [[nodiscard]] std::optional<SetGroup::Failure> open_set(std::size_t index, bool on_exec) noexcept;
  [[nodiscard]] bool read_sample(std::span<const std::uint64_t> words) noexcept;
  void reprogram() noexcept;
  void switch_set() noexcept;
  void skip_frozen_events(const SetGroup::Values& now) noexcept;
  [[nodiscard]] bool needs_interruptions() const noexcept;
  [[nodiscard]] CounterState& state_of(const PlannedCounter& counter) noexcept {
    return sets_[counter.set].counters[counter.member];
  }
  [[nodiscard]] Totals::Counter& totals_of(const PlannedCounter& counter) noexcept {
    return totals_.sets[counter.set].counters[counter.member];
  }

  const ThreadPlan& plan_;
  ThreadSetup setup_;
  kernel::EventFd ring_owner_;
  kernel::MappedRing ring_;
  std::vector<SetState> sets_;
  Totals totals_;

  std::size_t current_ = 0;
  bool reopens_sets_ = false;  ///< The sets' breakpoints do not all fit, so only the current set is open.
  bool running_ = false;
  bool paused_ = false;
  bool switch_due_ = false;
  bool stops_thread_ = false;
  std::optional<SetGroup::Values> frozen_at_;

  std::vector<std::uint64_t> record_;
  std::array<std::uint64_t, max_set_size> changes_{};
  std::array<std::uint64_t, max_set_size> counts_{};
  Overflow overflow_;
};

}  // namespace hodo::sampling
