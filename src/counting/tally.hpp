// Turns readings into counts and metrics that say how far they can be trusted.
#pragma once

#include <optional>
#include <vector>

#include "counting/collector.hpp"
#include "counting/detachment.hpp"
#include "results/count.hpp"

namespace hodo::counting {

/// The targets whose counts make one row or total.
struct Selection {
  std::vector<std::size_t> targets;
  /// Socket-wide targets that another row shows. Metrics that mix them with this row's own counts may use them.
  std::vector<std::size_t> borrowed{};
};

struct Times {
  std::uint64_t elapsed_ns = 0;
  std::optional<std::uint64_t> user_ns{};
  std::optional<std::uint64_t> system_ns{};
  std::optional<Detachment> detachment{};
};

/// What was read, and what is needed to judge it.
struct Readings {
  const Snapshot& change;
  const Snapshot& latest;  ///< Gauges come from here.
  const std::vector<CountTarget>& targets;
  const std::vector<SlotOutcome>& outcomes;
  bool rotated = false;
};

/// Metrics are evaluated on the summed counts, never summed themselves.
[[nodiscard]] results::Values tally(const EventSet& set, const Plan& plan, const Readings& readings,
                                    const Selection& selection, const Times& times);

/// Every target.
[[nodiscard]] Selection select_all(std::size_t targets);

}  // namespace hodo::counting
