// One thread's accounting. A region's cost is the difference between two readings of counters that are never reset.
#pragma once

#include <hodo/regions.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "regions/arena/arena.hpp"
#include "regions/markers/open_calls.hpp"

namespace hodo::regions {

class Meter : public Gate {
 public:
  /// Throws an Error.
  Meter(std::shared_ptr<const Arena> arena, std::uint32_t thread_number);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  /// Opens the calling thread's counters, forgets its open calls, and measures an empty region. If the thread
  /// `joins_late`, it may be inside regions already, so the first end without a begin is no mistake.
  void start(bool joins_late);
  /// Gives the counters back.
  void stop() noexcept { reader_.close(); }

  [[nodiscard]] const Arena& arena() const { return *arena_; }
  [[nodiscard]] ThreadEntry& thread() const { return thread_; }
  /// Null unless the region has been entered.
  [[nodiscard]] SocketTotal* socket_totals(RegionId id) const noexcept;
  void note_thread_name() noexcept { update_thread_name(thread_); }
  /// For the child of a fork(), before it destroys its copy.
  void abandon() noexcept { reader_.abandon(); }

  /// Runs our own bookkeeping without charging it to the open regions.
  template <class Work>
  void unbilled(Work work) noexcept {
    Values before;
    Values after;
    read(before);
    work();
    (void)reader_.read(after);
    exclude(stack_.open(), before, after);
  }

  void pause() noexcept;
  void resume() noexcept { leave_slowly(RegionId::pause, HODO_NO_ITEMS); }

  void count_lost_call() noexcept { publish_sum(thread_.lost_calls, 1); }
  /// Returns whether the end is a mistake.
  bool count_unmatched_end(RegionId id) noexcept;

  /// Makes the region's entry, so that its first call is as cheap as any other.
  void prepare(RegionId id) noexcept;
  /// Forgets the region's totals.
  void reset(RegionId id) noexcept;
  /// Charges what the open call of `id` has cost so far to `label`, as one call. False if there is no such call.
  bool checkpoint(RegionId id, RegionId label) noexcept;
  /// Goes to the set of events that so many switches lead to. From now on the clock ends no turn, or the two together
  /// could skip one.
  void follow_switches(std::size_t count) noexcept;
  [[nodiscard]] std::size_t turn() const { return turn_; }
  [[nodiscard]] bool changes_turn_by_itself() const { return arena_->geometry().turns() > 1 && !is_switched_by_hand_; }

  struct Totals {
    std::uint64_t calls = 0;
    std::size_t columns = 0;
    Values values{};
  };
  /// The region's totals in the present turn.
  [[nodiscard]] Totals totals(RegionId id) const noexcept;

 private:
  /// Holds the totals of regions that nobody reads.
  struct Scratch {
    RegionEntry entry;
    Tally tally;
    std::array<Column, max_columns> columns;
  };

  // The common cases, compiled for each small number of `events` that are read in one way.
  enum class Way : std::uint8_t { any, registers, software, polled_software };
  template <Way way, std::size_t events>
  [[nodiscard]] bool try_read(std::uint64_t* values) const noexcept;
  template <Way way, std::size_t events>
  static std::uint32_t enter_quickly(Gate* self, std::uint32_t* site, const char* name) noexcept;
  template <Way way, std::size_t events>
  static bool leave_quickly(Gate* self, std::uint32_t id, std::uint64_t items) noexcept;
  template <Way way, std::size_t events>
  static constexpr Gate markers{enter_quickly<way, events>, leave_quickly<way, events>};
  void choose_markers() noexcept;

  std::uint32_t enter_slowly(std::uint32_t* site, const char* name) noexcept;
  bool leave_slowly(RegionId id, std::uint64_t items) noexcept;

  void read(Values& values) noexcept;
  void exclude(std::span<OpenCall> open_calls, const Values& from, const Values& to) const noexcept;
  void close(OpenCall& call, const Values& now, std::uint64_t items) noexcept;
  Values settle(OpenCall& call, const Values& end, Tally& tally) noexcept;

  [[nodiscard]] bool is_known(RegionId id) const { return raw(id) < slot_count_ && slots_[raw(id)].entry != nullptr; }
  Slot* find_or_add_slot(RegionId id) noexcept;
  [[nodiscard]] Tally* tally_of(const Slot& slot, std::size_t bank, std::size_t turn) const noexcept;
  void point_at_turn(Slot& slot) const noexcept;
  void change_turn(std::size_t turn) noexcept;
  void open_turn(std::size_t turn) noexcept;
  void measure_empty_region();

  OpenCalls stack_;
  std::size_t slot_count_ = 0;
  std::vector<Slot> slots_;
  std::uint64_t next_change_ns_ = Arena::never;  ///< On the reader's clock: the end of the turn, or of measuring.
  std::shared_ptr<const Arena> arena_;
  ThreadEntry& thread_;
  CounterReader reader_;
  std::uint64_t end_ns_ = Arena::never;
  std::size_t turn_ = 0;
  bool is_switched_by_hand_ = false;
  bool joins_late_ = false;
  Scratch pause_scratch_{};
  Scratch calibration_scratch_{};
};

}  // namespace hodo::regions
