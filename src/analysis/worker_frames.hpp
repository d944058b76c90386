#pragma once

#include "base/core/hash_map.hpp"
#include "replay/resolve/columns.hpp"
#include "store/sample.hpp"
#include "store/stack_tree_builder.hpp"

namespace hodo::analysis {

/// A frame before it has a catalog's names.
struct RawFrame {
  const store::Function* function = nullptr;
  symbols::SourceLine position;
  FileOffset offset{};                        ///< Kept if the query asks for offsets, and for an unresolved function.
  const store::Location* location = nullptr;  ///< One where it was seen.
};

/// A tree that one worker adds samples' stacks to.
struct GrowingStacks {
  store::StackTreeBuilder tree;
  /// The last stack, from the outermost. The next usually shares most of it, and that part needs no lookup.
  std::vector<std::pair<const store::Location*, store::NodeId>> last;
};

/// Numbers the frames and stacks of one worker's samples. Only what it has never seen costs an allocation, and nothing
/// is named: `make_catalog` does that for all workers at the end.
class WorkerFrames {
 public:
  /// Frames are told apart by line and by offset as far as the columns have those.
  explicit WorkerFrames(const replay::Columns& columns) : lines_{columns.lines}, offsets_{columns.offsets} {}

  /// The sample's stack in `stacks`, whose frame ids index `all()`. Without one, its own location is its stack.
  store::NodeId node_of(GrowingStacks& stacks, const store::Sample& sample) {
    const auto stack = sample.stack;
    if (stack.empty()) return descend(stacks.tree, store::root_node, *sample.leaf.location);
    auto& last = stacks.last;
    std::size_t shared = 0;
    const auto most_shared = std::min(last.size(), stack.size());
    while (shared < most_shared && last[shared].first == stack[stack.size() - 1 - shared].location) ++shared;

    auto node = shared > 0 ? last[shared - 1].second : store::root_node;
    last.resize(stack.size());
    // Each step depends on the one before, but what the steps read can be fetched side by side.
    for (const auto& entry : stack.first(stack.size() - shared)) {
      if (entry.location->index < expansions_.size()) __builtin_prefetch(&expansions_[entry.location->index]);
    }
    for (; shared < stack.size(); ++shared) {
      const auto* location = stack[stack.size() - 1 - shared].location;
      node = descend(stacks.tree, node, *location);
      last[shared] = {location, node};
    }
    return node;
  }

  [[nodiscard]] const std::vector<RawFrame>& all() const { return frames_; }
  [[nodiscard]] bool has_lines() const { return lines_; }

 private:
  static constexpr store::FrameId no_frame{UINT32_MAX};
  /// A location's frames: its function, and in `expanded_` those inlined there.
  struct Expansion {
    store::FrameId function = no_frame;
    std::uint32_t begin = 0;
    std::uint32_t count = 0;
    // The last step taken through it. In a recording without stacks, and near a stack's root, the next is the same.
    const store::StackTreeBuilder* tree = nullptr;
    store::NodeId from{};
    store::NodeId to{};
  };

  store::NodeId descend(store::StackTreeBuilder& tree, store::NodeId node, const store::Location& location) {
    if (location.index >= expansions_.size() || expansions_[location.index].function == no_frame) [[unlikely]]
      expand(location);
    auto& expansion = expansions_[location.index];
    if (expansion.tree == &tree && expansion.from == node) return expansion.to;
    expansion.tree = &tree;
    expansion.from = node;
    node = tree.child(node, expansion.function);
    for (const auto frame : std::span{expanded_}.subspan(expansion.begin, expansion.count))
      node = tree.child(node, frame);
    return expansion.to = node;
  }
  void expand(const store::Location& location);
  store::FrameId frame_id(const RawFrame& frame);

  bool lines_;
  bool offsets_;
  std::vector<Expansion> expansions_;  ///< By Location::index.
  std::vector<store::FrameId> expanded_;
  std::vector<RawFrame> frames_;
  std::vector<store::FrameId> frame_of_function_;  ///< By FunctionId, where frames are told apart by nothing else.
  HashMap<std::tuple<const store::Function*, const char*, std::uint32_t, FileOffset>, store::FrameId> frame_ids_;
};

}  // namespace hodo::analysis
