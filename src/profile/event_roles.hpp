#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace hodo::replay {
class Session;
}

namespace hodo::profile {

/// An event's part in programmable sampling.
struct EventRole {
  std::uint64_t set = 0;
  std::uint64_t tag = 0;
  /// It took no samples of its own: its count was read in each sample of the event with this index.
  std::optional<std::size_t> companion_of;
};

/// For each of the session's events, from the recorder's notes or from perf's groups with :S.
[[nodiscard]] std::vector<EventRole> event_roles(const replay::Session& session);

}  // namespace hodo::profile
