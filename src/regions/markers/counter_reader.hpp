// Reads one turn's counters on the calling thread, without a system call wherever the kernel makes that possible.
//
// The kernel changes a word in a counter's page whenever it moves the counter or schedules the thread in. While those
// words are unchanged, each column is a fixed base plus a register, a ring's head or the clock. When one has changed,
// `read` works the bases out again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernel/counter_page.hpp"
#include "kernel/direct_read.hpp"
#include "kernel/tick_clock.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {

/// The time, then each event's count. Only differences mean anything.
using Values = std::array<std::uint64_t, max_columns>;

/// Time in which the core's counters did not count.
struct Gaps {
  std::uint64_t off_cpu_ns = 0;
  std::uint64_t missed_ns = 0;

  Gaps& operator+=(const Gaps& other) {
    off_cpu_ns += other.off_cpu_ns;
    missed_ns += other.missed_ns;
    return *this;
  }
};

/// `later - earlier`, or 0 where a corrected clock has stepped back.
[[nodiscard, gnu::always_inline]] inline std::uint64_t rise(std::uint64_t earlier, std::uint64_t later) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(static_cast<std::int64_t>(later - earlier), 0));
}

class CounterReader {
 public:
  /// Failures are recorded in `thread`, and leave a column at 0.
  CounterReader(const RegionPlan& plan, ThreadEntry& thread) noexcept;

  /// Closes the counters that are open and opens those of `turn`. Takes no lock and no heap memory.
  void open(std::size_t turn, std::size_t columns) noexcept;
  void close() noexcept;
  /// For the child of a fork(), which has none of the pages.
  void abandon() noexcept;

  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] const kernel::TickClock& clock() const { return clock_; }
  /// The number of events if they are one group of core counters, so that try_read_registers applies; otherwise 0.
  [[nodiscard]] std::size_t register_count() const { return register_count_; }

  /// Whether no event needs a register, so that try_read_software applies.
  [[nodiscard]] bool is_software() const { return is_software_; }
  /// Whether some event takes a system call to read.
  [[nodiscard]] bool polls() const { return polling_ != Polling::none; }

  /// Always gives values. Returns the gaps since the last call.
  Gaps read(Values& values) noexcept;

  /// The markers' ways to read. If they return false, `values` is useless and `read` is needed.
  [[nodiscard, gnu::always_inline]] bool try_read(std::uint64_t* values) const noexcept {
    return with_polled_group(values, [&]() __attribute__((always_inline)) { return read_mapped(values); });
  }
  /// Unless it `may_poll`, the values can stay in registers.
  template <std::size_t count, bool may_poll>
  [[nodiscard, gnu::always_inline]] bool try_read_software(std::uint64_t* values) const noexcept {
    const auto read_rest = [&]() __attribute__((always_inline)) {
      values[0] = clock_.now_by_ticks();
#pragma GCC unroll 4
      for (std::size_t column = 1; column <= count; ++column) values[column] = unregistered(column, values[0]);
      return count == 0 || !has_changed(watches_[0]);
    };
    if constexpr (may_poll) return with_polled_group(values, read_rest);
    return (count == 0 || !polls()) && read_rest();
  }
  template <std::size_t count>
  [[nodiscard, gnu::always_inline]] bool try_read_registers(std::uint64_t* values) const noexcept {
    // Look first: on another kind of core, a stale register number may not exist.
    if (has_changed(watches_[0])) return false;
    values[0] = clock_.now_by_ticks();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) values[i + 1] = bases_[i + 1] + read_register(registers_[i]);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      if (has_changed(watches_[i])) return false;
    }
    return true;
  }

 private:
  struct Watch {
    const volatile std::uint32_t* word;
    std::uint64_t seen;
  };
  struct Register {
    std::uint32_t number;
    std::uint32_t unused_bits;
    std::size_t column;
  };
  struct Ring {
    static constexpr __u64 no_head = 0;
    const volatile __u64* head = &no_head;
    std::uint32_t record_size_log2 = 0;

    [[nodiscard, gnu::always_inline]] std::uint64_t records() const noexcept { return *head >> record_size_log2; }
  };
  struct Counter {
    const CounterPlan* plan = nullptr;
    std::optional<kernel::EventFd> event;
    std::optional<kernel::CounterPage> page;
    std::uint64_t last_value = 0;
    bool by_thread_usage = false;
  };
  struct Group {
    std::array<std::uint8_t, max_turn_counters> members{};
    std::array<std::uint8_t, max_turn_counters> columns{};
    std::size_t size = 0;
    int leader_fd = -1;
    bool is_core = false;
    bool has_pages = true;
    bool polled = true;
    bool ran = false;  ///< Between its last two readings.
    kernel::Reading times;
    int error = 0;  ///< Why it can no longer be read.
  };
  /// What read() gives for a group.
  struct GroupReading {
    std::uint64_t size, enabled_ns, running_ns;
    std::array<std::uint64_t, max_turn_counters> counts;
  };
  enum class Polling : std::uint8_t { none, one_group, general };

  [[nodiscard, gnu::always_inline]] static bool read_group(const Group& group, GroupReading& reading) noexcept {
    const std::size_t size = offsetof(GroupReading, counts) + group.size * sizeof(std::uint64_t);
    return kernel::direct_read(group.leader_fd, &reading, size) == static_cast<long>(size) &&
           reading.size == group.size;
  }

  [[nodiscard, gnu::always_inline]] static bool has_changed(const Watch& watch) noexcept {
    return *watch.word != watch.seen;
  }
  [[nodiscard, gnu::always_inline]] static std::uint64_t read_register(const Register& source) noexcept {
#if defined(__aarch64__)
    const std::uint64_t bits = kernel::arm_counter(source.number) << source.unused_bits;
#else
    const std::uint64_t bits = kernel::CpuRegisters::counter(source.number) << source.unused_bits;
#endif
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> source.unused_bits);
  }
  [[nodiscard, gnu::always_inline]] bool any_changed() const noexcept {
    for (std::size_t i = 0; i < watch_count_; ++i) {
      if (has_changed(watches_[i])) return true;
    }
    return false;
  }
  [[nodiscard, gnu::always_inline]] std::uint64_t unregistered(std::size_t column, std::uint64_t now) const noexcept {
    return bases_[column] + (now & clock_masks_[column]) + rings_[column].records();
  }
  /// All but the polled groups.
  [[nodiscard, gnu::always_inline]] bool read_mapped(std::uint64_t* values) const noexcept {
    if (live_registers_ != 0 && any_changed()) return false;
    values[0] = clock_.now();
    for (std::size_t column = 1; column < columns_; ++column) values[column] = unregistered(column, values[0]);
    for (std::size_t i = 0; i < live_registers_; ++i) values[registers_[i].column] += read_register(registers_[i]);
    return !any_changed();
  }
  template <class ReadRest>
  [[nodiscard, gnu::always_inline]] bool with_polled_group(std::uint64_t* values, ReadRest read_rest) const noexcept {
    if (polling_ == Polling::none) [[likely]]
      return read_rest();
    if (polling_ == Polling::general) return false;
    GroupReading reading;
    const Group& group = *polled_group_;
    if (!read_group(group, reading) || !read_rest()) return false;
    if (group.is_core &&
        reading.enabled_ns - reading.running_ns != group.times.time_enabled_ns - group.times.time_running_ns)
      return false;
    for (std::size_t i = 0; i < group.size; ++i) values[group.columns[i]] += reading.counts[i];
    return true;
  }

  void open_counter(std::size_t index) noexcept;
  [[nodiscard]] perf_event_attr permitted_attr(const Counter& counter) const noexcept;
  bool open_ring(Counter& counter, bool switches) noexcept;
  bool open_task_clock(Counter& counter) noexcept;
  void open_in_group(std::size_t index) noexcept;
  void fall_back_or_fail(Counter& counter, int error) noexcept;
  void rebase(Values& values) noexcept;
  void arrange_polling(Group& group, Values& values) noexcept;
  bool use_registers(Group& group, Values& values) noexcept;
  void poll(Group& group, Values& values) noexcept;
  [[nodiscard]] std::uint64_t read_task_clock() noexcept;
  [[nodiscard]] Gaps total_gaps(std::uint64_t now) const noexcept;
  void fail(const Counter& counter, int error) noexcept;

  // What markers touch.
  kernel::TickClock clock_;
  std::array<Watch, max_turn_counters + 1> watches_{};
  std::array<Register, max_turn_counters> registers_{};
  Values bases_{};
  Values clock_masks_{};  ///< All ones for the columns that advance with the clock.
  std::size_t columns_ = 1;
  std::size_t watch_count_ = 0;
  std::size_t live_registers_ = 0;
  Polling polling_ = Polling::none;
  const Group* polled_group_ = nullptr;
  std::array<Ring, max_columns> rings_;  ///< By column.

  const RegionPlan& plan_;
  ThreadEntry& thread_;
  std::array<Counter, max_turn_counters> counters_;
  std::array<Group, max_turn_groups> groups_;
  Counter* task_clock_ = nullptr;
  std::size_t register_count_ = 0;
  bool is_software_ = false;
  bool user_only_;
  bool uses_thread_usage_ = false;
  bool scales_missed_time_ = true;
  Gaps reported_;
};

}  // namespace hodo::regions
