#pragma once

#include <cstdint>
#include <vector>

#include "base/core/ids.hpp"
#include "base/core/weight.hpp"
#include "store/catalog.hpp"

namespace hodo::store {

enum class NodeId : std::uint32_t {};
/// The empty stack, above every outermost frame.
inline constexpr NodeId root_node{0};

/// Weighted stacks that share their callers. Nodes are in preorder, siblings by rising frame id, so a node's
/// descendants are the ids between it and its `end`.
class StackTree {
 public:
  struct Node {
    FrameId frame{};
    NodeId parent{};
    NodeId end{};
    std::uint32_t depth = 0;         ///< The root's is 0.
    Weight self;                     ///< Of the stacks that end here.
    std::uint64_t total_period = 0;  ///< Of those that end here or below.
  };

  StackTree() = default;
  explicit StackTree(std::vector<Node> nodes) : nodes_{std::move(nodes)} {}

  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[raw(id)]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  /// The nearest node at or above `node` whose frame is not inlined: the function whose self value its weight is.
  [[nodiscard]] NodeId host_of(const Catalog& catalog, NodeId node) const {
    while (catalog[(*this)[node].frame].kind == FrameKind::inlined && (*this)[node].parent != root_node)
      node = (*this)[node].parent;
    return node;
  }

  /// Calls `visit(id, node)` for all but the root, in preorder.
  template <class Visit>
  void for_each_node(Visit visit) const {
    for (std::size_t index = 1; index < nodes_.size(); ++index) visit(id_at<NodeId>(index), nodes_[index]);
  }

  template <class Visit>
  void for_each_child(NodeId parent, Visit visit) const {
    for (auto id = id_at<NodeId>(raw(parent) + 1); id != (*this)[parent].end; id = (*this)[id].end) {
      visit(id, (*this)[id]);
    }
  }

 private:
  std::vector<Node> nodes_;
};

}  // namespace hodo::store
