#include "regions/gather/row_maker.hpp"

#include <algorithm>
#include <span>
#include <system_error>

#include "base/core/arithmetic.hpp"
#include "kernel/event_traits.hpp"
#include "results/distribution.hpp"
#include "results/metric_value.hpp"

namespace hodo::regions {
namespace {

bool is_core(const CounterPlan& counter) {
  return counter.source == Source::core || counter.source == Source::core_read;
}

/// Whether leaving out the kernel changes the count. The clocks ignore it, and switches are counted another way.
bool misses_kernel_share(const CounterPlan& counter) {
  const bool is_switches = counter.type == PERF_TYPE_SOFTWARE && counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
  return counter.may_leave_out_kernel != 0 && !is_switches && !kernel::is_clock(attr_of(counter));
}

/// A region's activity over some turns.
struct Activity {
  std::uint64_t calls = 0, items = 0, shared_calls = 0;
  std::uint64_t time_ns = 0, nested_ns = 0, off_cpu_ns = 0, missed_ns = 0;

  void add(const TurnTotals& turn) {
    calls += turn.tally.calls;
    items += turn.tally.items;
    shared_calls += turn.tally.shared_calls;
    time_ns += turn.columns[0].total;
    nested_ns += turn.columns[0].nested;
    off_cpu_ns += turn.tally.off_cpu_ns;
    missed_ns += turn.tally.missed_ns;
  }
  [[nodiscard]] std::uint64_t on_cpu_ns() const {
    return std::max(less_by(time_ns, off_cpu_ns), std::min<std::uint64_t>(time_ns, 1));
  }
};

Activity activity_of(const std::vector<TurnTotals>& turns) {
  Activity sum;
  for (const TurnTotals& turn : turns) sum.add(turn);
  return sum;
}

/// `raw` was counted during `seen`, which is part of `all`.
results::Amount scale_up(std::uint64_t raw, const Activity& seen, const Activity& all, bool on_core) {
  const std::uint64_t seen_ns = on_core ? seen.on_cpu_ns() : seen.time_ns;
  const std::uint64_t missed_ns = on_core ? seen.missed_ns : 0;
  std::uint64_t running_ns = std::max(less_by(seen_ns, missed_ns), std::min<std::uint64_t>(raw, 1));
  if (raw == 0 && missed_ns > running_ns) running_ns = 0;  // What is left is the clocks' disagreement.
  const std::uint64_t other_turns_ns =
      std::max(less_by(on_core ? all.on_cpu_ns() : all.time_ns, seen_ns), all.calls - seen.calls);
  auto amount = results::Amount::of(raw, seen_ns + other_turns_ns, running_ns);
  if (seen.calls != all.calls && seen.calls != 0 && all.shared_calls == 0) {
    // Work is a better measure than time, since the events being counted change how long a call takes.
    const std::uint64_t in_turns = results::Amount::of(raw, seen_ns, running_ns).estimate;
    amount.estimate = seen.items != 0 ? results::Amount::of(in_turns, all.items, seen.items).estimate
                                      : results::Amount::of(in_turns, all.calls, seen.calls).estimate;
  }
  return amount;
}

}  // namespace

RowMaker::RowMaker(const RegionPlan& plan) : description_{Description::of(plan)}, geometry_{plan} {
  for (const Description::NamedEvent& event : description_.events) {
    EventColumns& held = event_columns_.emplace_back();
    if (event.is_time) held.turns = ~TurnSet{0};
    for (const CounterPlan& counter : std::span{plan.counters}.first(plan.counter_count)) {
      if (counter.event != event.counted_as) continue;
      held.counter = &counter;
      held.turns |= TurnSet{1} << counter.turn;
      held.columns[counter.turn] = counter.column;
    }
  }
  for (const auto& [metric, group] : description_.metrics) {
    auto& operands = operands_.emplace_back();
    const auto names = metric.operands();
    for (std::size_t event = 0; event < event_columns_.size(); ++event) {
      const results::Count& blank = description_.events[event].blank;
      if (blank.group == group && std::find(names.begin(), names.end(), blank.event) != names.end())
        operands.push_back(event);
    }
  }
}

results::Count RowMaker::count(std::size_t event, const ThreadTotals& thread, const std::vector<TurnTotals>& turns,
                               Part part, TurnSet wanted) const {
  results::Count result = description_.events[event].blank;
  const EventColumns& held = event_columns_[event];
  if (description_.events[event].socket_event) result.reason = "a socket-wide event is known only for all of a region";
  if (held.turns == 0) return result;
  if (const int error = held.counter != nullptr ? thread.errors[held.counter->event] : 0) {
    if (error == ENOSPC || error == EMFILE || error == EBUSY) result.status = results::Status::not_scheduled;
    result.reason = "this thread could not count it: " + std::generic_category().message(error);
    return result;
  }
  Activity seen;
  std::uint64_t raw = 0;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    if ((((held.turns & wanted) >> turn) & 1) == 0) continue;
    const Column& column = turns[turn].columns[held.columns[turn]];
    raw += less_by(column.total, part == Part::exclusive ? column.nested : 0);
    seen.add(turns[turn]);
  }
  result.set(scale_up(raw, seen, activity_of(turns), held.counter != nullptr && is_core(*held.counter)));
  result.user_only = thread.user_only && held.counter != nullptr && misses_kernel_share(*held.counter);
  return result;
}

results::Count RowMaker::inclusive_count(std::size_t event, const RegionTotals& totals, TurnSet wanted) const {
  const auto number = description_.events[event].socket_event;
  if (!number || *number >= totals.of_sockets.size())
    return count(event, *totals.thread, totals.busy, Part::inclusive, wanted);
  results::Count result = description_.events[event].blank;
  result.socket_wide = true;
  const int error = totals.thread->socket_error;
  if (error != 0 && error != EEXIST) {
    result.reason = "this process could not count it: " + std::generic_category().message(error);
    return result;
  }
  const auto [raw, enabled_ns, running_ns] = totals.of_sockets[*number];
  result.set(results::Amount::of(raw, enabled_ns, running_ns));
  return result;
}

results::Region RowMaker::make(const RegionTotals& totals) const {
  const ThreadTotals& thread = *totals.thread;
  const Activity busy = activity_of(totals.busy);
  const Activity idle = activity_of(totals.idle);
  results::Region row{.name = totals.name,
                      .thread = thread.tid,
                      .pid = thread.pid,
                      .thread_name = thread.name,
                      .calls = busy.calls,
                      .items = busy.items,
                      .time_ns = busy.time_ns,
                      .exclusive_time_ns = less_by(busy.time_ns, busy.nested_ns)};
  row.first_ns = totals.first_ns;
  row.thread_number = thread.number;
  row.idle_calls = idle.calls;
  row.idle_time_ns = idle.time_ns;
  for (std::size_t event = 0; event < event_columns_.size(); ++event) {
    row.values.counts.push_back(inclusive_count(event, totals));
    row.exclusive_counts.push_back(count(event, thread, totals.busy, Part::exclusive));
    if (idle.calls != 0) row.idle_counts.push_back(count(event, thread, totals.idle, Part::inclusive));
  }
  add_metrics(row, totals);
  if (!totals.buckets.empty()) add_distributions(row, totals);
  if (totals.busy.size() > 1) add_turns(row, totals);
  return row;
}

void RowMaker::add_metrics(results::Region& row, const RegionTotals& totals) const {
  for (std::size_t index = 0; index < operands_.size(); ++index) {
    // A ratio's operands come from the same turns, if there are any that hold them all.
    TurnSet common = ~TurnSet{0};
    for (const std::size_t event : operands_[index])
      common &= description_.events[event].socket_event ? common : event_columns_[event].turns;
    std::vector<results::Count> operands;
    operands.reserve(operands_[index].size());
    for (const std::size_t event : operands_[index]) {
      operands.push_back(inclusive_count(event, totals, common != 0 ? common : ~TurnSet{0}));
    }
    const auto& [metric, group] = description_.metrics[index];
    row.values.metrics.push_back(
        results::evaluate_metric(metric, group, operands.empty() ? row.values.counts : operands, row.time_ns, &row));
  }
}

void RowMaker::add_distributions(results::Region& row, const RegionTotals& totals) const {
  const auto add = [&](const EventColumns& held, const std::string& name, const std::string& unit) {
    results::DistributionSum sum;
    for (std::size_t turn = 0; turn < totals.busy.size(); ++turn) {
      if (((held.turns >> turn) & 1) == 0) continue;
      const std::size_t column = held.columns[turn];
      sum.add(totals.buckets[geometry_.first_column(turn) + column], totals.busy[turn].columns[column].max);
    }
    if (auto distribution = sum.finish(name, unit)) row.distributions.push_back(std::move(*distribution));
  };
  add({.turns = ~TurnSet{0}}, "time", "ns");
  for (std::size_t event = 0; event < event_columns_.size(); ++event) {
    const results::Count& total = row.values.counts[event];
    if (total.has_value() && total.scale == 1 && !total.socket_wide && !results::find_distribution(row, total.event))
      add(event_columns_[event], total.event, total.unit);
  }
}

void RowMaker::add_turns(results::Region& row, const RegionTotals& totals) const {
  for (std::size_t turn = 0; turn < totals.busy.size(); ++turn) {
    const TurnTotals& ours = totals.busy[turn];
    auto& added =
        row.turns.emplace_back(results::RegionTurn{ours.tally.calls, ours.tally.items, ours.columns[0].total});
    for (std::size_t event = 0; event < event_columns_.size(); ++event) {
      if (((event_columns_[event].turns >> turn) & 1) != 0)
        added.events.push_back(description_.events[event].blank.event);
    }
  }
}

}  // namespace hodo::regions
