// The kernel takes the counters off a process that runs a set-id or unreadable program, and off all that it starts.
// Nothing in the counts shows it, so the time for which they were enabled is checked against the CPU time.
#pragma once

#include <cstdint>
#include <optional>

#include "base/ledger.hpp"
#include "counting/event_set.hpp"
#include "kernel/family.hpp"
#include "results/count.hpp"

namespace hodo::counting {

struct Detachment {
  std::uint64_t missed_ns = 0;  ///< Of CPU time.
  kernel::Usage usage;          ///< Of all the processes, followed or not.

  /// Nothing if the counters had about all of the CPU time. `usage` may be too high by `resolution_ns`.
  [[nodiscard]] static std::optional<Detachment> find(const EventSet& set, const results::Values& totals,
                                                      const kernel::Usage& usage, std::uint64_t resolution_ns);

  /// What the counter would have read had it stayed on. The kernel knows that of time, faults and switches.
  [[nodiscard]] results::Amount complete(results::Amount counted, const perf_event_attr& attr) const;
  [[nodiscard]] Finding finding() const;
};

}  // namespace hodo::counting
