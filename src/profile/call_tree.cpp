#include "profile/call_tree.hpp"

#include <algorithm>

#include "store/stack_tree_builder.hpp"

namespace hodo::profile {
namespace {

/// Nodes with the same frame, reached by the same path.
struct Subtree {
  Call call;
  std::vector<WeightedNode> nodes;
};

/// Appends the branches that `nodes` form, the heaviest last.
void split_by_frame(const StackTree& stacks, std::vector<WeightedNode>& nodes, std::uint32_t depth,
                    std::uint64_t least_period, std::vector<Subtree>& branches) {
  const auto by_frame = [&](const WeightedNode& a, const WeightedNode& b) {
    return stacks[a.node].frame > stacks[b.node].frame;
  };
  if (!std::is_sorted(nodes.begin(), nodes.end(), by_frame)) std::sort(nodes.begin(), nodes.end(), by_frame);
  const auto first_new = static_cast<std::ptrdiff_t>(branches.size());
  for (auto begin = nodes.begin(), end = begin; begin != nodes.end(); begin = end) {
    Call call{stacks[begin->node].frame, depth, 0};
    for (; end != nodes.end() && stacks[end->node].frame == call.frame; ++end) call.period += end->period;
    if (call.period >= least_period) branches.push_back({call, {begin, end}});
  }
  std::stable_sort(branches.begin() + first_new, branches.end(),
                   [](const Subtree& a, const Subtree& b) { return a.call.period < b.call.period; });
}

/// `step(from, next)` appends the nodes that follow one. Only branches heavy enough to show are ever followed.
template <class Step>
CallTree grow_call_tree(const StackTree& stacks, std::vector<WeightedNode> next, std::uint64_t least_period,
                        Step step) {
  CallTree calls;
  std::vector<Subtree> pending;
  split_by_frame(stacks, next, 0, least_period, pending);
  while (!pending.empty()) {
    const auto branch = std::move(pending.back());
    pending.pop_back();
    calls.push_back(branch.call);
    next.clear();
    for (const auto& from : branch.nodes) step(from, next);
    split_by_frame(stacks, next, branch.call.depth + 1, least_period, pending);
  }
  return calls;
}

}  // namespace

std::vector<bool> find_later_siblings(const CallTree& calls) {
  std::vector<bool> followed(calls.size());
  std::vector<bool> seen_at_depth;
  for (auto index = calls.size(); index-- > 0;) {
    seen_at_depth.resize(calls[index].depth + 1);
    followed[index] = seen_at_depth.back();
    seen_at_depth.back() = true;
  }
  return followed;
}

CallTree callers_of(const StackTree& stacks, std::vector<WeightedNode> starts, std::uint64_t least_period) {
  return grow_call_tree(stacks, std::move(starts), least_period, [&](const WeightedNode& from, auto& next) {
    if (stacks[from.node].parent != root_node) next.push_back({stacks[from.node].parent, from.period});
  });
}

CallTree callees_of(const StackTree& stacks, std::vector<WeightedNode> starts, std::uint64_t least_period) {
  return grow_call_tree(stacks, std::move(starts), least_period, [&](const WeightedNode& from, auto& next) {
    stacks.for_each_child(from.node, [&](NodeId id, const auto& child) { next.push_back({id, child.total_period}); });
  });
}

CallTree paths_to(const StackTree& stacks, const std::vector<WeightedNode>& ends, std::uint64_t least_period) {
  store::StackTreeBuilder builder;
  HashMap<NodeId, NodeId> copies{{root_node, root_node}};
  std::vector<NodeId> uncopied;
  for (const auto& end : ends) {
    auto node = end.node;
    for (; !copies.contains(node); node = stacks[node].parent) uncopied.push_back(node);
    auto copy = copies[node];
    for (; !uncopied.empty(); uncopied.pop_back()) {
      copies[uncopied.back()] = copy = builder.child(copy, stacks[uncopied.back()].frame);
    }
    builder.add(copy, {0, end.period});
  }
  const auto paths = builder.finish().tree;
  std::vector<WeightedNode> roots;
  paths.for_each_child(root_node, [&](NodeId id, const auto& root) { roots.push_back({id, root.total_period}); });
  return callees_of(paths, std::move(roots), least_period);
}

}  // namespace hodo::profile
