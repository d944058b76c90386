#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.hpp"

namespace hodo::events {

/// An event that the kernel defines alike on every CPU, or one of perf's tool events.
struct GenericEvent {
  std::string name;
  EventKind kind = EventKind::software;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::string unit;
  std::string description;
};

/// Software, hardware, cache and raw ("r1a8") events, by any of perf's names in any letter case.
[[nodiscard]] std::optional<GenericEvent> find_generic_event(std::string_view name);

/// Each event once, under its usual name.
[[nodiscard]] std::vector<GenericEvent> generic_events();

}  // namespace hodo::events
