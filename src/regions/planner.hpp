// Turns counting's plan for some events into the one that markers follow: it adds how each counter is read.
#pragma once

#include <hodo/regions.hpp>
#include <memory>
#include <vector>

#include "counting/driver.hpp"
#include "counting/event_set.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {

/// `set` stands for the events and metrics of `options`. Events that cannot be counted are described as such. Each
/// metric's operands share a turn if they fit together. Throws an Error.
[[nodiscard]] std::unique_ptr<RegionPlan> plan_regions(const counting::EventSet& set, const Options& options,
                                                       const counting::Driver& driver = counting::kernel_driver());
/// The same, resolving the events for this machine.
[[nodiscard]] std::unique_ptr<RegionPlan> plan_regions(const Options& options);

/// The events of `set` that cannot also be counted for the whole program without taking a counter from the regions.
[[nodiscard]] std::vector<std::size_t> crowded_out_events(const counting::EventSet& set, const RegionPlan& plan,
                                                          const counting::Driver& driver = counting::kernel_driver());

}  // namespace hodo::regions
