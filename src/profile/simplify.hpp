#pragma once

#include <cstddef>

#include "profile/profile.hpp"

namespace hodo::profile {

/// How much a viewer can hold, over all events.
struct Budget {
  std::size_t nodes = 0;
  std::size_t cells = 0;
  std::size_t unresolved_frames = 0;
  std::size_t name_bytes =
      0;  ///< Names also get the room of unused nodes and cells. Without `shorten` they have no limit.
  std::string (*shorten)(std::string_view name) = nullptr;  ///< A viewer holds this form of a name beside the full one.
};

/// Shrinks a profile with a timeline towards a budget. Time gets coarser; the rarest stacks lose the callers that no
/// common stack shares; the lightest functions lose their full names, and the lightest of all are joined by binary.
/// Totals, and the self weights of threads and of the functions that remain, stay exact. What else changes is put in
/// the ledger.
void simplify(Profile& profile, const Budget& budget);

}  // namespace hodo::profile
