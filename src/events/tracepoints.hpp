#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/machine.hpp"

namespace hodo::events {

struct Tracepoint {
  std::string subsystem;
  std::string event;

  [[nodiscard]] std::string name() const { return subsystem + ":" + event; }
  /// The kernel's number for it; nothing if this user may not read it.
  [[nodiscard]] std::optional<std::uint64_t> id(const Machine& machine) const;
};

/// In order of name. Both patterns may hold wildcards.
[[nodiscard]] std::vector<Tracepoint> find_tracepoints(const Machine& machine, std::string_view subsystem,
                                                       std::string_view event);

}  // namespace hodo::events
