#include "regions/arena/layout.hpp"

#include <algorithm>
#include <span>

namespace hodo::regions {

Geometry::Geometry(const RegionPlan& plan)
    : turns_{plan.turn_count}, banks_{plan.split_idle != 0 ? 2U : 1U}, socket_events_{plan.socket_event_count} {
  std::array<std::uint8_t, max_turns> last_column{};
  for (const auto& counter : std::span{plan.counters}.first(plan.counter_count)) {
    last_column[counter.turn] = std::max(last_column[counter.turn], counter.column);
  }
  for (std::size_t turn = 0; turn < turns_; ++turn) {
    first_column_[turn + 1] = static_cast<std::uint16_t>(first_column_[turn] + last_column[turn] + 1);
  }
}

perf_event_attr attr_of(const CounterPlan& counter) noexcept {
  perf_event_attr attr{};
  attr.type = counter.type;
  attr.config = counter.config;
  attr.config1 = counter.config1;
  attr.config2 = counter.config2;
  attr.bp_type = counter.breakpoint_type;
  attr.exclude_user = (counter.modifiers & CounterPlan::no_user) != 0;
  attr.exclude_kernel = (counter.modifiers & CounterPlan::no_kernel) != 0;
  attr.exclude_hv = (counter.modifiers & CounterPlan::no_hypervisor) != 0;
  attr.exclude_idle = (counter.modifiers & CounterPlan::no_idle) != 0;
  attr.exclude_host = (counter.modifiers & CounterPlan::no_host) != 0;
  attr.exclude_guest = (counter.modifiers & CounterPlan::no_guest) != 0;
  attr.pinned = (counter.modifiers & CounterPlan::pinned) != 0;
  attr.exclusive = (counter.modifiers & CounterPlan::exclusive) != 0;
  return attr;
}

CounterPlan plan_of(const perf_event_attr& attr) noexcept {
  const auto modifiers = attr.exclude_user * CounterPlan::no_user | attr.exclude_kernel * CounterPlan::no_kernel |
                         attr.exclude_hv * CounterPlan::no_hypervisor | attr.exclude_idle * CounterPlan::no_idle |
                         attr.exclude_host * CounterPlan::no_host | attr.exclude_guest * CounterPlan::no_guest |
                         attr.pinned * CounterPlan::pinned | attr.exclusive * CounterPlan::exclusive;
  return {attr.config, attr.config1, attr.config2, attr.type, attr.bp_type, static_cast<std::uint8_t>(modifiers)};
}

bool is_valid(const RegionPlan& plan) {
  if (plan.turn_count == 0 || plan.turn_count > max_turns || plan.counter_count > max_counters) return false;
  if (plan.description_size > plan.description.size() || plan.threads.back() != '\0') return false;
  if (plan.turn_ns < 1'000'000 || plan.turn_ns > std::uint64_t{1} << 60) return false;
  std::array<std::size_t, max_turns> counters_in_turn{};
  std::uint8_t turn = 0;
  for (const auto& counter : std::span{plan.counters}.first(plan.counter_count)) {
    if (counter.turn < turn || counter.turn >= plan.turn_count || counter.source > Source::core_read) return false;
    if (counter.column == 0 || counter.column >= max_columns || counter.group >= max_turn_groups) return false;
    if (counter.event >= max_events || ++counters_in_turn[counter.turn] > max_turn_counters) return false;
    turn = counter.turn;
  }
  return plan.socket_event_count <= max_events && plan.socket_counter_count <= max_socket_counters &&
         std::ranges::all_of(std::span{plan.socket_counters}.first(plan.socket_counter_count),
                             [&](const SocketCounterPlan& one) { return one.counter.event < plan.socket_event_count; });
}

}  // namespace hodo::regions
