// Decides which events share a kernel group, and which take turns.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "counting/driver.hpp"
#include "counting/event_set.hpp"

namespace hodo::counting {

/// One source in one group: a descriptor for each thread or CPU. A source that two metrics need may have two.
struct Slot {
  Source source;
  std::size_t group = 0;
  std::optional<std::size_t> event;  ///< The first event it serves; nothing for the plan's own helpers.
};

/// Consecutive slots.
struct PlannedGroup {
  std::size_t first_slot = 0;
  std::size_t size = 0;
  std::optional<std::size_t> turn;          ///< Nothing: it is on all the time.
  std::optional<std::size_t> borrows_from;  ///< An earlier group whose breakpoint register it uses in its turn.
  bool shares_counters = false;             ///< With other groups on its PMU, so the kernel multiplexes them.
};

using SlotList = std::vector<std::size_t>;

struct Plan {
  std::vector<Slot> slots;
  std::vector<PlannedGroup> groups;
  std::size_t turns = 1;
  /// A slot that is always on, whose time is what the others are scaled to.
  std::optional<std::size_t> clock_slot;
  std::vector<SlotList> event_slots;                 ///< For each event, one slot for each source.
  std::vector<std::vector<SlotList>> operand_slots;  ///< The same for each metric's events, from its own group.
};

/// What one turn may hold when all its counters are read at once.
struct TurnLimits {
  std::size_t events = 0;  ///< Distinct ones, with those that the plan adds as leaders.
  std::size_t slots = 0;
  std::size_t always_counted = 0;  ///< Events that need no counter are in every turn, up to this many.
};

struct PlanOptions {
  /// Metric groups take turns even if they would fit at once.
  bool always_rotate = false;
  /// Breakpoints beyond the CPU's registers take turns, rather than going uncounted.
  bool share_breakpoints = true;
  /// Has a clock even with one turn, as a thread followed on one CPU needs.
  bool with_clock = false;
  /// Leaves nothing for the kernel to multiplex, as regions need: each turn has all its groups on the counters at once,
  /// one for each core PMU and one for the rest. An event's sources share a turn, as do events in braces, and pinned
  /// events are in every turn. Those that fit in no turn get no slots. The other options do not apply, and the set must
  /// have no socket-wide sources.
  std::optional<TurnLimits> whole_turns{};
};

/// Events that fit at once are never multiplexed. Otherwise each metric's operands stay in one group if they can.
[[nodiscard]] Plan make_plan(const EventSet& set, const Driver& driver, PlanOptions options = {});

/// Whether the set's events, of which none is socket-wide, would all have counters at the same time.
[[nodiscard]] bool fit_at_once(const EventSet& set, const Driver& driver);

}  // namespace hodo::counting
