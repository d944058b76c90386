#pragma once

#include <vector>

#include "recorder/chosen_events.hpp"
#include "sampling/thread_plan.hpp"

namespace hodo::recorder {

/// Whether the settings ask for more than the kernel does by itself: changing periods, companions or sets.
[[nodiscard]] bool needs_programming(const Settings& settings, const std::vector<ChosenGroup>& groups);

/// Throws a UsageError that names a bad setting.
[[nodiscard]] std::vector<sampling::ThreadPlan> plan_programmed(const Settings& settings,
                                                                const std::vector<ChosenGroup>& groups,
                                                                EventChooser& chooser);

}  // namespace hodo::recorder
