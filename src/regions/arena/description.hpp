// What a plan's counters mean. It travels inside the plan as JSON, so that any later reader can label the totals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "metrics/group.hpp"
#include "regions/arena/layout.hpp"
#include "results/count.hpp"

namespace hodo::regions {

struct Description {
  /// Several groups may name one counter.
  static constexpr std::size_t max_named_events = 4 * max_events;
  struct NamedEvent {
    results::Count blank;                   ///< The name and unit; and without `counted_as`, the reason.
    std::optional<std::size_t> counted_as;  ///< CounterPlan::event. Events that count the same thing share one.
    bool is_time = false;
    std::optional<std::size_t> socket_event;  ///< In place of `counted_as`, for one that is socket-wide.
  };
  struct Metric {
    metrics::Metric metric;
    std::string group;
  };

  std::vector<NamedEvent> events;
  std::vector<Metric> metrics;
  Ledger ledger;

  /// For each event of the groups that count in that turn, in order, its column of totals if it has one.
  [[nodiscard]] std::vector<std::optional<std::size_t>> columns_in_turn(const RegionPlan& plan, std::size_t turn) const;

  /// Both throw an Error.
  void store_in(RegionPlan& plan) const;
  [[nodiscard]] static Description of(const RegionPlan& plan);
};

}  // namespace hodo::regions
