#include "profile/neighbours.hpp"

#include <algorithm>

#include "base/core/hash_map.hpp"

namespace hodo::profile {

std::vector<Occurrence> occurrences_of(std::span<const Group* const> groups, const std::vector<bool>& frames) {
  std::vector<Occurrence> found;
  for (const Group* group : groups) {
    for (auto id = id_at<NodeId>(1); raw(id) < group->stacks.size();) {
      const StackTree::Node& node = group->stacks[id];
      const bool is_wanted = frames[raw(node.frame)];
      if (is_wanted) found.push_back({&group->stacks, id, node.total_period});
      id = is_wanted ? node.end : NodeId{raw(id) + 1};
    }
  }
  return found;
}

std::vector<Neighbour> neighbours_of(std::span<const Occurrence> occurrences, CallOrder order) {
  std::vector<Neighbour> neighbours;
  HashMap<FrameId, std::size_t> places;
  const auto add = [&](const Occurrence& next) {
    const FrameId frame = (*next.stacks)[next.node].frame;
    const auto [place, is_new] = places.try_emplace(frame, neighbours.size());
    if (is_new) neighbours.push_back({frame});
    neighbours[place->second].period += next.period;
    neighbours[place->second].occurrences.push_back(next);
  };
  for (const Occurrence& from : occurrences) {
    if (order == CallOrder::caller) {
      from.stacks->for_each_child(from.node,
                                  [&](NodeId id, const auto& child) { add({from.stacks, id, child.total_period}); });
    } else if (const NodeId parent = (*from.stacks)[from.node].parent; parent != root_node) {
      add({from.stacks, parent, from.period});
    }
  }
  std::ranges::stable_sort(neighbours, std::greater{}, &Neighbour::period);
  return neighbours;
}

}  // namespace hodo::profile
