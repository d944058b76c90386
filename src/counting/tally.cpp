#include "counting/tally.hpp"

#include <algorithm>
#include <numeric>

#include "counting/time_base.hpp"
#include "kernel/event_traits.hpp"
#include "results/metric_value.hpp"

namespace hodo::counting {
namespace {

/// For each slot, its sum over some targets; nothing if it is open at none of them.
using SlotSums = std::vector<std::optional<results::Amount>>;

SlotSums sum_slots(const EventSet& set, const Plan& plan, const Readings& readings,
                   const std::vector<std::size_t>& targets) {
  SlotSums sums(plan.slots.size());
  std::vector<Cell> cells;
  for (const std::size_t target : targets) {
    cells.assign(readings.change.at(target).begin(), readings.change.at(target).end());
    set_time_bases(cells, plan, readings.targets[target], set.core_types, readings.rotated);
    for (std::size_t slot = 0; slot < cells.size(); ++slot) {
      const Cell& cell = cells[slot];
      if (!cell.open) continue;
      results::Amount amount = results::Amount::of(cell.value, cell.time_enabled_ns, cell.time_running_ns);
      if (const auto event = plan.slots[slot].event; event && set.events[*event].gauge) {
        amount.raw = amount.estimate = readings.latest.at(target)[slot].value;
      }
      if (!sums[slot]) sums[slot].emplace();
      *sums[slot] += amount;
    }
  }
  return sums;
}

bool is_socket_wide(const SetEvent& event) {
  return !event.sources.empty() && event.sources[0].resource == Resource::socket;
}

class CountMaker {
 public:
  CountMaker(const EventSet& set, const Plan& plan, const Readings& readings, const Selection& selection,
             const Times& times)
      : set_{set},
        plan_{plan},
        outcomes_{readings.outcomes},
        times_{times},
        own_{sum_slots(set, plan, readings, selection.targets)},
        borrowed_{sum_slots(set, plan, readings, selection.borrowed)} {}

  [[nodiscard]] results::Count make(std::size_t index, const SlotList& slots, bool may_borrow) const {
    const SetEvent& event = set_.events[index];
    results::Count count{.event = event.name, .group = event.group, .unit = event.unit, .scale = event.scale};
    count.socket_wide = is_socket_wide(event);
    if (slots.empty()) {
      fill_without_counters(count, event);
      return count;
    }
    std::optional<results::Amount> total;
    for (const std::size_t slot : slots) {
      std::optional<results::Amount> amount = own_[slot];
      if (borrowed_[slot] && !amount) amount.emplace();
      if (!amount) continue;
      if (borrowed_[slot] && may_borrow) *amount += *borrowed_[slot];
      const Source& source = plan_.slots[slot].source;
      if (set_.core_types > 1 && source.resource == Resource::core) count.parts.push_back({source.pmu, *amount});
      count.user_only |= outcomes_[slot].user_only && !kernel::is_clock(source.attr);
      if (!total) total.emplace();
      *total += *amount;
    }
    if (total && times_.detachment && !count.socket_wide) {
      count.set(times_.detachment->complete(*total, event.sources[0].attr));
    } else if (total) {
      count.set(*total);
    } else {
      explain_absence(count, slots);
    }
    return count;
  }

 private:
  void fill_without_counters(results::Count& count, const SetEvent& event) const {
    std::optional<std::uint64_t> time_ns;
    if (event.kind == events::EventKind::duration_time) time_ns = times_.elapsed_ns;
    if (event.kind == events::EventKind::user_time) time_ns = times_.user_ns;
    if (event.kind == events::EventKind::system_time) time_ns = times_.system_ns;
    if (time_ns) return count.set(results::Amount::of(*time_ns, times_.elapsed_ns, times_.elapsed_ns));
    count.status = results::Status::unsupported;
    count.reason = event.unavailable.empty() ? "it is known only for the whole of a command" : event.unavailable;
  }

  void explain_absence(results::Count& count, const SlotList& slots) const {
    for (const std::size_t slot : slots) {
      if (const auto& failure = outcomes_[slot].failure) {
        count.status = failure->kind == kernel::FailureKind::no_slot ? results::Status::not_scheduled
                                                                     : results::Status::unsupported;
        count.reason = failure->cause;
        return;
      }
    }
    count.reason = count.socket_wide ? "it covers whole sockets, and is counted once, elsewhere"
                                     : "it is not counted on this thread or CPU";
  }

  const EventSet& set_;
  const Plan& plan_;
  const std::vector<SlotOutcome>& outcomes_;
  const Times& times_;
  SlotSums own_;
  SlotSums borrowed_;
};

}  // namespace

results::Values tally(const EventSet& set, const Plan& plan, const Readings& readings, const Selection& selection,
                      const Times& times) {
  const CountMaker maker{set, plan, readings, selection, times};
  results::Values values;
  for (std::size_t event = 0; event < set.events.size(); ++event) {
    values.counts.push_back(maker.make(event, plan.event_slots[event], false));
  }
  for (std::size_t index = 0; index < set.metrics.size(); ++index) {
    const SetMetric& metric = set.metrics[index];
    const bool mixed = !std::all_of(metric.events.begin(), metric.events.end(),
                                    [&](std::size_t event) { return is_socket_wide(set.events[event]); });
    std::vector<results::Count> operands;
    operands.reserve(metric.events.size());
    for (std::size_t i = 0; i < metric.events.size(); ++i) {
      operands.push_back(maker.make(metric.events[i], plan.operand_slots[index][i], mixed));
    }
    values.metrics.push_back(results::evaluate_metric(metric.metric, metric.group,
                                                      operands.empty() ? values.counts : operands, times.elapsed_ns));
  }
  return values;
}

Selection select_all(std::size_t targets) {
  Selection selection{std::vector<std::size_t>(targets)};
  std::iota(selection.targets.begin(), selection.targets.end(), 0);
  return selection;
}

}  // namespace hodo::counting
