#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "perfdata/events.hpp"
#include "perfdata/header.hpp"

namespace hodo::store {

/// An event's part in programmable sampling.
struct EventRole {
  std::uint64_t set = 0;
  std::uint64_t tag = 0;
  /// It took no samples of its own: its count was read in each sample of the event with this index.
  std::optional<std::size_t> companion_of;
};

/// For each event, from the recorder's notes or from perf's groups with :S.
[[nodiscard]] std::vector<EventRole> event_roles(std::span<const perfdata::Event* const> events,
                                                 const perfdata::Header& header);

}  // namespace hodo::store
