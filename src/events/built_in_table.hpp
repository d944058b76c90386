#pragma once

#include <string_view>
#include <vector>

#include "events/cpu_models.hpp"
#include "events/table_event.hpp"

namespace hodo::events {

/// The names in tables/*.txt that hold for these cores; with a spelling `key`, only that name.
/// An event of the cores comes once for each kind of core that has it.
[[nodiscard]] std::vector<TableEvent> built_in_events(const std::vector<CoreModel>& cores, std::string_view key = {});

}  // namespace hodo::events
