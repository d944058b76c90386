#include "replay/history/address_spaces.hpp"

#include "base/core/error.hpp"

namespace hodo::replay {
namespace {

std::uint64_t treap_priority(std::uint64_t mapping) {
  mapping *= 0x9E3779B97F4A7C15;
  return (mapping ^ mapping >> 32) * 0xD6E8FEB86659FD93;
}

}  // namespace

const Mapping* AddressSpaces::find(SpaceId space, RuntimeAddress address) const {
  while (space != empty_space) {
    const Node& node = nodes_[raw(space)];
    const Mapping& mapping = mappings_[node.mapping];
    if (mapping.contains(address)) return &mapping;
    space = address < mapping.start ? node.below : node.above;
  }
  return nullptr;
}

SpaceId AddressSpaces::with(SpaceId space, const Mapping& mapping) {
  if (mapping.end <= mapping.start) return space;
  if (!may_put_on_top(space, mapping)) return lay_into(as_treap(space), mapping);
  mappings_.push_back(mapping);
  return make({static_cast<std::uint32_t>(mappings_.size() - 1), space, space});
}

bool AddressSpaces::may_put_on_top(SpaceId space, const Mapping& added) const {
  constexpr unsigned most_on_top = 12;
  for (unsigned on_top = 0; space != empty_space;) {
    const Node& node = nodes_[raw(space)];
    const Mapping& mapping = mappings_[node.mapping];
    if (added.start < mapping.end && mapping.start < added.end) return false;
    if (node.is_on_top() && ++on_top == most_on_top) return false;
    space = added.start < mapping.start ? node.below : node.above;
  }
  return true;
}

SpaceId AddressSpaces::as_treap(SpaceId space) {
  const Node node = nodes_[raw(space)];
  if (!node.is_on_top()) return space;
  if (const auto known = treaps_.find(space); known != treaps_.end()) return known->second;
  const SpaceId beneath = as_treap(node.below);
  const SpaceId treap = lay_into(beneath, mappings_[node.mapping]);
  return treaps_[space] = treap;
}

SpaceId AddressSpaces::lay_into(SpaceId space, Mapping mapping) {
  const auto cut_at = [&](RuntimeAddress address) {
    const Mapping* found = find(space, address);
    return found != nullptr && found->start < address ? std::optional{*found} : std::nullopt;
  };
  const auto head = cut_at(mapping.start);
  const auto tail = cut_at(mapping.end);
  first_unshared_ = nodes_.size();
  SpaceId result = part(space, head ? head->start : mapping.start, true);
  if (head) result = join(result, leaf({head->start, mapping.start, head->offset, head->module}));
  result = join(result, leaf(mapping));
  if (tail) result = join(result, leaf({mapping.end, tail->end, tail->offset_of(mapping.end), tail->module}));
  return join(result, part(space, mapping.end, false));
}

SpaceId AddressSpaces::make(Node node) {
  if (nodes_.size() >= std::size_t{1} << 29) {
    throw Error{"cannot follow the recording's mappings", "there are more than the limit of about 20 million",
                "record for a shorter time, or without data mappings"};
  }
  nodes_.push_back(node);
  return id_at<SpaceId>(nodes_.size() - 1);
}

SpaceId AddressSpaces::leaf(const Mapping& mapping) {
  mappings_.push_back(mapping);
  return make({static_cast<std::uint32_t>(mappings_.size() - 1)});
}

SpaceId AddressSpaces::part(SpaceId tree, RuntimeAddress address, bool below) {
  if (tree == empty_space) return tree;
  Node node = nodes_[raw(tree)];
  if ((mappings_[node.mapping].start < address) != below) return part(below ? node.below : node.above, address, below);
  SpaceId& inner = below ? node.above : node.below;
  const SpaceId before = inner;
  inner = part(inner, address, below);
  return inner == before ? tree : make(node);
}

SpaceId AddressSpaces::join(SpaceId below, SpaceId above) {
  if (below == empty_space) return above;
  if (above == empty_space) return below;
  const bool below_is_root = treap_priority(nodes_[raw(below)].mapping) > treap_priority(nodes_[raw(above)].mapping);
  const SpaceId root = below_is_root ? below : above;
  Node node = nodes_[raw(root)];
  if (below_is_root) {
    node.above = join(node.above, above);
  } else {
    node.below = join(below, node.below);
  }
  if (raw(root) < first_unshared_) return make(node);
  nodes_[raw(root)] = node;
  return root;
}

}  // namespace hodo::replay
