#include "store/stack_tree_builder.hpp"

#include <algorithm>

namespace hodo::store {
namespace {

/// A builder's node that is still to go into the joined tree, as `frame` under `parent`.
struct UnjoinedNode {
  NodeId parent{};
  FrameId frame{};
  std::uint32_t part = 0;
  NodeId node{};
};

/// Sets what a node takes from its descendants.
void sum_subtrees(std::vector<StackTree::Node>& nodes) {
  for (auto index = nodes.size(); index-- > 1;) {
    StackTree::Node& parent = nodes[raw(nodes[index].parent)];
    parent.total_period += nodes[index].total_period;
    parent.end = std::max(parent.end, nodes[index].end);
  }
}

}  // namespace

NodeId StackTreeBuilder::other_child(NodeId parent, FrameId frame) {
  const auto fresh = id_at<NodeId>(links_.size());
  NodeId next_sibling = root_node;
  later_children_.prefetch({parent, frame});
  if (auto& first = links_[raw(parent)].first_child; first == root_node) {
    first = fresh;
    links_[raw(parent)].first_childs_frame = frame;
  } else if (const auto [found, added] = later_children_.try_emplace({parent, frame}, fresh); added) {
    next_sibling = std::exchange(links_[raw(first)].next_sibling, fresh);
  } else {
    return found->second;
  }
  links_.push_back({frame, root_node, next_sibling});
  weights_.emplace_back();
  return fresh;
}

std::vector<NodeId> StackTreeBuilder::add(const StackTree& tree, std::span<const FrameId> frames) {
  std::vector<NodeId> ids(tree.size(), root_node);
  tree.for_each_node([&](NodeId id, const StackTree::Node& node) {
    ids[raw(id)] = child(ids[raw(node.parent)], frames[raw(node.frame)]);
    add(ids[raw(id)], node.self);
  });
  return ids;
}

StackTreeBuilder::Finished StackTreeBuilder::finish() const {
  Part whole{this};
  StackTree tree = join({&whole, 1});
  return {std::move(tree), std::move(whole.ids)};
}

// One walk over all parts at once. The next node in preorder is always at the back of `unjoined`, once for each
// builder's node that it stands for.
StackTree StackTreeBuilder::join(std::span<Part> parts) {
  std::vector<UnjoinedNode> unjoined;
  std::size_t most_nodes = 0;
  for (std::uint32_t index = 0; index < parts.size(); ++index) {
    parts[index].ids.resize(parts[index].builder->size());
    most_nodes += parts[index].builder->size();
    unjoined.push_back({.part = index});
  }
  std::vector<StackTree::Node> nodes;
  nodes.reserve(most_nodes);
  std::vector<UnjoinedNode> children;
  while (!unjoined.empty()) {
    const auto id = id_at<NodeId>(nodes.size());
    const NodeId parent = unjoined.back().parent;
    const FrameId frame = unjoined.back().frame;
    Weight self;
    children.clear();
    for (; !unjoined.empty() && unjoined.back().parent == parent && unjoined.back().frame == frame;
         unjoined.pop_back()) {
      const UnjoinedNode& source = unjoined.back();
      Part& part = parts[source.part];
      const auto& links = part.builder->links_;
      part.ids[raw(source.node)] = id;
      self += part.builder->weights_[raw(source.node)];
      if (source.node == part.builder->pending_node_) self += part.builder->pending_weight_;
      for (auto child = links[raw(source.node)].first_child; child != root_node;
           child = links[raw(child)].next_sibling) {
        const FrameId own = links[raw(child)].frame;
        children.push_back({id, part.frames.empty() ? own : part.frames[raw(own)], source.part, child});
        __builtin_prefetch(&part.builder->weights_[raw(child)]);
      }
    }
    const std::uint32_t depth = id == root_node ? 0 : nodes[raw(parent)].depth + 1;
    nodes.push_back({frame, parent, id_at<NodeId>(nodes.size() + 1), depth, self, self.period});
    if (children.size() > 1) std::ranges::sort(children, std::greater{}, &UnjoinedNode::frame);
    for (const UnjoinedNode& child : children) unjoined.push_back(child);
  }
  sum_subtrees(nodes);
  return StackTree{std::move(nodes)};
}

}  // namespace hodo::store
