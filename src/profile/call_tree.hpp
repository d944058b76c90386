#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.hpp"

namespace hodo::profile {

/// One line of a call tree. A tree is these in preorder, the heaviest sibling first.
struct Call {
  FrameId frame{};
  std::uint32_t depth = 0;
  std::uint64_t period = 0;
};
using CallTree = std::vector<Call>;

/// For each call, whether a later sibling follows it.
[[nodiscard]] std::vector<bool> find_later_siblings(const CallTree& calls);

struct WeightedNode {
  NodeId node{};
  std::uint64_t period = 0;
};

// Each of these joins the paths that have the same frames, and leaves out those lighter than `least_period`.

/// From `starts` out to their callers.
[[nodiscard]] CallTree callers_of(const StackTree& stacks, std::vector<WeightedNode> starts,
                                  std::uint64_t least_period);
/// From `starts` in to all that they call.
[[nodiscard]] CallTree callees_of(const StackTree& stacks, std::vector<WeightedNode> starts,
                                  std::uint64_t least_period);
/// From the outermost frames in to `ends`.
[[nodiscard]] CallTree paths_to(const StackTree& stacks, const std::vector<WeightedNode>& ends,
                                std::uint64_t least_period);

}  // namespace hodo::profile
