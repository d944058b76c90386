#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "profile/stack_tree.hpp"

namespace hodo::profile {

/// A StackTree while it grows. A parent's id is always below its children's.
class StackTreeBuilder {
 public:
  /// The stack `parent` with one more frame, made if it is new.
  NodeId child(NodeId parent, FrameId frame) {
    // Most nodes have one child, made just after them: that needs no hashing and rarely misses the cache.
    const auto first = links_[raw(parent)].first_child;
    if (first != root_node && links_[raw(first)].frame == frame) return first;
    return other_child(parent, frame);
  }
  void add(NodeId node, Weight weight) { weights_[raw(node)] += weight; }

  /// Adds all of `other`, whose frame `f` is our `frames[f]`. Returns our id for each of its nodes.
  std::vector<NodeId> merge(const StackTreeBuilder& other, std::span<const FrameId> frames);

  [[nodiscard]] std::size_t size() const { return links_.size(); }
  [[nodiscard]] FrameId frame(NodeId node) const { return links_[raw(node)].frame; }
  [[nodiscard]] NodeId parent(NodeId node) const { return links_[raw(node)].parent; }
  [[nodiscard]] Weight& weight(NodeId node) { return weights_[raw(node)]; }

  struct Finished {
    StackTree tree;
    std::vector<NodeId> ids;  ///< The tree's id for each of the builder's.
  };
  [[nodiscard]] Finished finish() const;

 private:
  struct Link {
    FrameId frame{};
    NodeId parent{};
    NodeId first_child{};
  };

  NodeId other_child(NodeId parent, FrameId frame);

  std::vector<Link> links_{1};
  std::vector<Weight> weights_{1};
  absl::flat_hash_map<std::pair<NodeId, FrameId>, NodeId> later_children_;
};

}  // namespace hodo::profile
