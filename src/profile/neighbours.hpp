// A function's callers or callees, one level at a time, as a browser opens them.
#pragma once

#include <span>

#include "profile/rows.hpp"

namespace hodo::profile {

/// One place where a function stands on stacks.
struct Occurrence {
  const StackTree* stacks = nullptr;
  NodeId node{};
  std::uint64_t period = 0;
};

struct Neighbour {
  FrameId frame{};
  std::uint64_t period = 0;
  std::vector<Occurrence> occurrences;
};

/// The outermost places of the flagged frames, so that a stack counts once.
[[nodiscard]] std::vector<Occurrence> occurrences_of(std::span<const Group* const> groups,
                                                     const std::vector<bool>& frames);

/// The heaviest first: callers in the order `callee`, and callees in the other.
[[nodiscard]] std::vector<Neighbour> neighbours_of(std::span<const Occurrence> occurrences, CallOrder order);

}  // namespace hodo::profile
