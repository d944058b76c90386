#include "profile/stack_tree_builder.hpp"

#include <algorithm>

namespace hodo::profile {

NodeId StackTreeBuilder::other_child(NodeId parent, FrameId frame) {
  const auto fresh = id_at<NodeId>(links_.size());
  if (auto& first = links_[raw(parent)].first_child; first == root_node) {
    first = fresh;
  } else if (const auto [found, added] = later_children_.try_emplace({parent, frame}, fresh); !added) {
    return found->second;
  }
  links_.push_back({frame, parent, root_node});
  weights_.emplace_back();
  return fresh;
}

std::vector<NodeId> StackTreeBuilder::merge(const StackTreeBuilder& other, std::span<const FrameId> frames) {
  std::vector<NodeId> ours(other.size(), root_node);
  add(root_node, other.weights_[0]);
  for (std::size_t index = 1; index < other.size(); ++index) {
    const auto& link = other.links_[index];
    ours[index] = child(ours[raw(link.parent)], frames[raw(link.frame)]);
    add(ours[index], other.weights_[index]);
  }
  return ours;
}

StackTreeBuilder::Finished StackTreeBuilder::finish() const {
  std::vector<std::uint32_t> sizes(size(), 1);
  for (auto index = size(); index-- > 1;) sizes[raw(links_[index].parent)] += sizes[index];

  // Each node's distance from its parent in preorder; only children of different rank need sorting.
  std::vector<std::uint32_t> offsets(size(), 1);
  std::vector<std::pair<std::uint64_t, std::uint32_t>> siblings;
  for (std::uint32_t index = 1; index < size(); ++index) {
    const auto& link = links_[index];
    if (sizes[raw(link.parent)] == sizes[index] + 1) continue;
    siblings.emplace_back(std::uint64_t{raw(link.parent)} << 32 | raw(link.frame), index);
  }
  std::sort(siblings.begin(), siblings.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (std::size_t at = 1; at < siblings.size(); ++at) {
    const auto [previous, index] = std::pair{siblings[at - 1].second, siblings[at].second};
    if (links_[previous].parent == links_[index].parent) offsets[index] = offsets[previous] + sizes[previous];
  }

  std::vector<NodeId> ids(size(), root_node);
  std::vector<StackTree::Node> nodes(size());
  nodes[0] = {{}, root_node, id_at<NodeId>(size()), 0, weights_[0], weights_[0].period};
  for (std::size_t index = 1; index < size(); ++index) {
    const auto parent = ids[raw(links_[index].parent)];
    const auto place = raw(parent) + offsets[index];
    ids[index] = NodeId{place};
    nodes[place] = {links_[index].frame,          parent,          NodeId{place + sizes[index]},
                    nodes[raw(parent)].depth + 1, weights_[index], weights_[index].period};
  }
  for (auto index = size(); index-- > 1;) nodes[raw(nodes[index].parent)].total_period += nodes[index].total_period;
  return {StackTree{std::move(nodes)}, std::move(ids)};
}

}  // namespace hodo::profile
