#pragma once

#include <cstddef>

#include "profile/profile.hpp"

namespace hodo::profile {

/// How much a viewer can hold, over all events.
struct Budget {
  std::size_t nodes = 0;
  std::size_t cells = 0;
  std::size_t unresolved_frames = 0;
};

/// Shrinks a profile with a timeline towards a budget. Time gets coarser; the rarest stacks lose the callers that no
/// common stack shares; the lightest unresolved addresses of a binary are joined. Totals, and the self weights of
/// threads and named functions, stay exact. What else changes is put in the ledger.
void simplify(Profile& profile, const Budget& budget);

}  // namespace hodo::profile
