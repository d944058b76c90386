#pragma once

#include <span>
#include <vector>

#include "base/core/hash_map.hpp"
#include "store/stack_tree.hpp"

namespace hodo::store {

/// A StackTree while it grows. A parent's id is always below its children's.
class StackTreeBuilder {
 public:
  /// The stack `parent` with one more frame, made if it is new.
  NodeId child(NodeId parent, FrameId frame) {
    // Most nodes have one child, made just after them: that needs no hashing and rarely misses the cache.
    const Link& link = links_[raw(parent)];
    if (link.first_child != root_node && link.first_childs_frame == frame) return link.first_child;
    return other_child(parent, frame);
  }
  void add(NodeId node, Weight weight) {
    // A large tree is not in the cache, so each weight is added a call later, when its place has been fetched.
    __builtin_prefetch(&weights_[raw(node)], 1);
    weights_[raw(pending_node_)] += pending_weight_;
    pending_node_ = node;
    pending_weight_ = weight;
  }

  /// Adds the stacks of a finished tree, with `frames` for its frames. Returns the id here of each of its nodes.
  std::vector<NodeId> add(const StackTree& tree, std::span<const FrameId> frames);

  [[nodiscard]] std::size_t size() const { return links_.size(); }

  struct Finished {
    StackTree tree;
    std::vector<NodeId> ids;  ///< The tree's id for each of the builder's.
  };
  [[nodiscard]] Finished finish() const;

  struct Part {
    const StackTreeBuilder* builder = nullptr;
    std::span<const FrameId> frames;  ///< The tree's id for each of the builder's frames; empty if they are the same.
    std::vector<NodeId> ids{};        ///< Filled with the tree's id for each of the builder's nodes.
  };
  /// One tree with the stacks of all parts, of which there is at least one.
  [[nodiscard]] static StackTree join(std::span<Part> parts);

 private:
  /// `root_node` stands for none.
  struct Link {
    FrameId frame{};
    NodeId first_child{};
    NodeId next_sibling{};
    FrameId first_childs_frame{};  ///< Spares a look at a child that is not the one.
  };

  NodeId other_child(NodeId parent, FrameId frame);

  std::vector<Link> links_{1};
  std::vector<Weight> weights_{1};
  NodeId pending_node_{};
  Weight pending_weight_;
  HashMap<std::pair<NodeId, FrameId>, NodeId> later_children_;
};

}  // namespace hodo::store
