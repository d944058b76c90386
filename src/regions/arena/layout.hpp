// The shared memory in which measured threads keep their totals, so that another process can read them at any time,
// even after a crash. It holds offsets, never pointers. Each entry has one writing thread.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "results/histogram.hpp"

namespace hodo::regions {

inline constexpr std::uint64_t arena_magic = 0x3367'6572'6f64'6f68;  // "hodoreg3": the digit is the layout's version.

inline constexpr std::size_t max_events = 128;
inline constexpr std::size_t max_turns = 64;
inline constexpr std::size_t max_counters = 512;
/// A turn's columns are the time, then its events.
inline constexpr std::size_t max_columns = 16;
inline constexpr std::size_t max_turn_counters = 32;
inline constexpr std::size_t max_turn_groups = 6;
inline constexpr std::size_t max_socket_counters = 512;
inline constexpr std::size_t max_name_size = 1024;

/// How a marker gets a counter's value.
enum class Source : std::uint8_t {
  system_call,  ///< read() of its group.
  ring,         ///< The head of a ring to which each event adds a record.
  task_clock,   ///< The clock, while the thread has not been switched.
  core,         ///< A register of the CPU, or read() where the kernel does not allow that.
  core_read,    ///< A core counter that only read() can give.
};

/// One counter that a thread opens on itself. These fields are all of perf_event_attr that a plan can set.
struct CounterPlan {
  static constexpr std::uint8_t no_user = 1, no_kernel = 2, no_hypervisor = 4, no_idle = 8, no_host = 16, no_guest = 32;
  static constexpr std::uint8_t pinned = 64, exclusive = 128;  ///< Of the group: all its counters have them.

  std::uint64_t config, config1, config2;
  std::uint32_t type, breakpoint_type;
  std::uint8_t modifiers;
  Source source;
  std::uint8_t turn;
  std::uint8_t group;   ///< Within the turn. Only counters that may need read() are grouped.
  std::uint8_t column;  ///< On a hybrid CPU, an event's counters share one.
  std::uint8_t event;
  std::uint8_t one_core_type;         ///< Time off the counter may be time on other cores, and is not scaled up.
  std::uint8_t may_leave_out_kernel;  ///< If the thread lacks the privilege.

  bool operator==(const CounterPlan&) const = default;
};

[[nodiscard]] perf_event_attr attr_of(const CounterPlan& counter) noexcept;
[[nodiscard]] CounterPlan plan_of(const perf_event_attr& attr) noexcept;

/// A counter that many CPUs share, and the one to open it on. Its `event` numbers the socket-wide events alone.
struct SocketCounterPlan {
  CounterPlan counter;
  std::int64_t cpu;
};

/// What to measure. Counters are in order of turn.
struct RegionPlan {
  std::uint64_t turn_ns;
  std::uint64_t tick_scale;  ///< See TickClock.
  std::uint32_t turn_count, counter_count, split_idle, description_size;
  std::array<char, 256> threads;  ///< The selector, padded with NULs.
  std::array<CounterPlan, max_counters> counters;
  std::array<char, 64 << 10> description;  ///< Names, units and formulas. Only readers look at it.
  std::uint32_t socket_event_count, socket_counter_count;
  std::array<SocketCounterPlan, max_socket_counters> socket_counters;
};

struct ArenaHeader {
  std::uint64_t magic;
  std::uint64_t used;
  std::uint64_t newest_thread, newest_region;  ///< Heads of two lists; 0 ends one.
  std::uint64_t unmeasured_threads;
  std::uint64_t start_ns;         ///< On CLOCK_MONOTONIC, and moved later by each pause in measuring.
  std::uint64_t end_ns;           ///< When measuring stops, or did.
  std::uint64_t clock_offset_ns;  ///< That of the time namespace which those two are in.
  RegionPlan plan;
  std::uint64_t socket_reader;  ///< The one process that reads the socket-wide counters, so that they count once.
};

struct ThreadEntry {
  std::uint64_t next;
  std::uint64_t pid, tid, number;
  std::array<std::uint64_t, 2> name;
  std::uint64_t empty_pair_ps;    ///< The whole cost of an empty region.
  std::uint64_t empty_inside_ps;  ///< The part of it that lands in the region's own time.
  std::uint64_t lost_calls;       ///< No room for their region.
  std::uint64_t user_only;        ///< It may not count in the kernel.
  std::uint64_t slow_reads;       ///< A counter that should need no system call does.
  std::uint64_t socket_error;  ///< Why it reads no socket-wide counters: EEXIST if another process does, or an errno.
  std::array<std::uint16_t, max_events> errors;  ///< Why an event could not be counted: an errno, or 0.
};

/// Followed by its name, padded to 8 bytes, and a Tally for each turn; then as many again for idle calls, if split;
/// then a SocketTotal for each socket-wide event.
struct RegionEntry {
  std::uint64_t next;
  std::uint64_t thread;
  std::uint64_t name_size;
  std::uint64_t first_ns;  ///< When it was made, from the start of measuring.
  std::uint64_t buckets;   ///< Buckets for every column of every turn, or 0 if there was no room.
  std::uint64_t open;
  std::uint64_t unmatched_ends;
  std::uint64_t untimed_calls;  ///< Nested too deeply to be measured apart from the outermost call.
};

struct Column {
  std::uint64_t total;   ///< Inclusive; a recursive call is not counted twice.
  std::uint64_t nested;  ///< The part of `total` that belongs to other regions.
  std::uint64_t max;
};

/// One region's totals in one turn. Followed by the turn's Columns.
struct Tally {
  std::uint64_t calls_begun;  ///< Differs from `calls` while the totals are being changed.
  std::uint64_t calls;
  std::uint64_t items;
  std::uint64_t off_cpu_ns;
  std::uint64_t missed_ns;     ///< On a CPU, while the kernel gave the core's counters to someone else.
  std::uint64_t shared_calls;  ///< Calls that were partly in another turn.

  [[nodiscard]] Column* columns() { return reinterpret_cast<Column*>(this + 1); }
  [[nodiscard]] const Column* columns() const { return reinterpret_cast<const Column*>(this + 1); }
};

/// A socket-wide event, summed over its counters, during the stretches of a region that this thread was last to leave.
struct SocketTotal {
  std::uint64_t count, enabled_ns, running_ns;
};

/// Where the parts of a region's entry are, under one plan.
class Geometry {
 public:
  /// The plan must be valid.
  explicit Geometry(const RegionPlan& plan);

  [[nodiscard]] std::size_t turns() const { return turns_; }
  [[nodiscard]] std::size_t banks() const { return banks_; }
  [[nodiscard]] std::size_t columns(std::size_t turn) const { return first_column_[turn + 1] - first_column_[turn]; }
  [[nodiscard]] std::size_t first_column(std::size_t turn) const { return first_column_[turn]; }
  [[nodiscard]] std::size_t buckets_size() const { return first_column_[turns_] * sizeof(results::Buckets); }
  [[nodiscard]] std::size_t socket_events() const { return socket_events_; }
  [[nodiscard]] std::size_t socket_offset(std::size_t name_size) const { return tally_offset(name_size, banks_, 0); }
  [[nodiscard]] std::size_t entry_size(std::size_t name_size) const {
    return socket_offset(name_size) + socket_events_ * sizeof(SocketTotal);
  }
  [[nodiscard]] std::size_t tally_offset(std::size_t name_size, std::size_t bank, std::size_t turn) const {
    return sizeof(RegionEntry) + (name_size + 7) / 8 * 8 + bank * tallies_size(turns_) + tallies_size(turn);
  }

 private:
  [[nodiscard]] std::size_t tallies_size(std::size_t turns) const {
    return turns * sizeof(Tally) + first_column_[turns] * sizeof(Column);
  }

  std::size_t turns_;
  std::size_t banks_;
  std::size_t socket_events_;
  std::array<std::uint16_t, max_turns + 1> first_column_{};
};

/// Whether every count and index in `plan` is in range.
[[nodiscard]] bool is_valid(const RegionPlan& plan);

/// Writes a word that another thread may be reading. Its one writer may read it plainly.
template <class Word>
[[gnu::always_inline]] inline void publish(Word& word, std::type_identity_t<Word> value) {
#if defined(__aarch64__) && !defined(__SANITIZE_THREAD__)
  // The same store, but g++ 12 works out the address of an atomic one separately.
  *static_cast<volatile Word*>(&word) = value;
#else
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
#endif
}
[[gnu::always_inline]] inline void publish_sum(std::uint64_t& word, std::uint64_t more) { publish(word, word + more); }

template <class Word>
[[nodiscard, gnu::always_inline]] inline Word observe(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

}  // namespace hodo::regions
