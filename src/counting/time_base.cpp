#include "counting/time_base.hpp"

#include <algorithm>
#include <map>

namespace hodo::counting {
namespace {

/// Two counters are never read at quite the same moment.
bool nearly_covers(std::uint64_t part_ns, std::uint64_t whole_ns) { return part_ns >= whole_ns - whole_ns / 200; }

void scale_to_clock(std::span<Cell> cells, const Plan& plan, const CountTarget& target, bool rotated) {
  const Cell& clock = cells[*plan.clock_slot];
  if (!clock.open) return;
  const bool thread_on_one_cpu = target.tid >= 0 && target.cpu >= 0;
  for (std::size_t slot = 0; slot < cells.size(); ++slot) {
    const PlannedGroup& group = plan.groups[plan.slots[slot].group];
    const bool had_breaks = group.turn && (rotated || *group.turn != 0);
    if (!had_breaks && !thread_on_one_cpu) continue;
    Cell& cell = cells[slot];
    const bool never_waits = plan.slots[slot].source.resource != Resource::core;
    const bool complete = !had_breaks && (never_waits || nearly_covers(cell.time_running_ns, clock.time_running_ns));
    cell.time_enabled_ns = complete ? cell.time_running_ns : std::max(clock.time_running_ns, cell.time_running_ns);
  }
}

/// The time that a thread spent on each core type, as far as the groups that ran there show it.
std::map<std::string_view, std::uint64_t> residencies(std::span<const Cell> cells, const Plan& plan) {
  // Groups that share counters, or take turns, ran one after another; the others ran side by side.
  std::map<std::pair<std::string_view, std::optional<std::size_t>>, std::uint64_t> by_turn;
  for (const PlannedGroup& group : plan.groups) {
    for (std::size_t slot = group.first_slot; slot < group.first_slot + group.size; ++slot) {
      if (!cells[slot].open || plan.slots[slot].source.resource != Resource::core) continue;
      std::uint64_t& time_ns = by_turn[{plan.slots[slot].source.pmu, group.turn}];
      const std::uint64_t running_ns = cells[slot].time_running_ns;
      time_ns = group.shares_counters ? time_ns + running_ns : std::max(time_ns, running_ns);
      break;
    }
  }
  std::map<std::string_view, std::uint64_t> in_turns;
  std::map<std::string_view, std::uint64_t> result;
  for (const auto& [key, time_ns] : by_turn) {
    const auto& [pmu, turn] = key;
    result[pmu] = std::max(result[pmu], turn ? in_turns[pmu] += time_ns : time_ns);
  }
  return result;
}

void scale_to_core_types(std::span<Cell> cells, const Plan& plan, std::size_t core_types) {
  const auto time_on = residencies(cells, plan);
  std::uint64_t known_ns = 0;
  for (const auto& [pmu, time_ns] : time_on) known_ns += time_ns;
  if (known_ns == 0) return;
  for (std::size_t slot = 0; slot < cells.size(); ++slot) {
    Cell& cell = cells[slot];
    if (!cell.open || plan.slots[slot].source.resource != Resource::core) continue;
    std::uint64_t base_ns = time_on.at(plan.slots[slot].source.pmu);
    // With every core type watched, time that none accounts for was lost to other users of the counters.
    const bool lost_time = time_on.size() == core_types && !nearly_covers(known_ns, cell.time_enabled_ns);
    if (lost_time) {
      const std::uint64_t lost_ns = cell.time_enabled_ns - known_ns;
      base_ns += lost_ns / core_types;
    }
    cell.time_enabled_ns =
        nearly_covers(cell.time_running_ns, base_ns) ? cell.time_running_ns : std::min(base_ns, cell.time_enabled_ns);
  }
}

}  // namespace

void set_time_bases(std::span<Cell> cells, const Plan& plan, const CountTarget& target, std::size_t core_types,
                    bool rotated) {
  if (plan.clock_slot) scale_to_clock(cells, plan, target, rotated);
  if (core_types > 1 && target.cpu < 0) scale_to_core_types(cells, plan, core_types);
}

}  // namespace hodo::counting
