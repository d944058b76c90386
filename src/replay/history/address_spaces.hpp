#pragma once

#include <vector>

#include "base/core/hash_map.hpp"
#include "replay/history/vocabulary.hpp"

namespace hodo::replay {

struct Mapping {
  RuntimeAddress start{};
  RuntimeAddress end{};
  FileOffset offset{};  ///< Of `start`.
  const Module* module = nullptr;

  [[nodiscard]] bool contains(RuntimeAddress address) const { return address - start < end - start; }
  [[nodiscard]] FileOffset offset_of(RuntimeAddress address) const { return offset + (address - start); }
};

inline constexpr SpaceId empty_space{};

/// Every state that any process's mappings were ever in, as one persistent treap. A new mapping copies one path, a fork
/// copies nothing, and old states stay valid, so samples can be resolved in any order.
///
/// Most processes map a few files and end. Those mappings are only put on top of the treap, with one node each.
class AddressSpaces {
 public:
  /// Untouched pages cost nothing, and growing would touch twice as many.
  void reserve(std::size_t mappings) {
    mappings_.reserve(2 * mappings);
    nodes_.reserve(4 * mappings);
  }
  /// `space` with `mapping` laid over whatever was there.
  [[nodiscard]] SpaceId with(SpaceId space, const Mapping& mapping);
  [[nodiscard]] const Mapping* find(SpaceId space, RuntimeAddress address) const;

 private:
  struct Node {
    std::uint32_t mapping = 0;
    SpaceId below{};
    SpaceId above{};

    [[nodiscard]] bool is_on_top() const { return below == above && below != empty_space; }
  };

  [[nodiscard]] bool may_put_on_top(SpaceId space, const Mapping& added) const;
  /// The same mappings, with none on top.
  SpaceId as_treap(SpaceId space);
  SpaceId lay_into(SpaceId space, Mapping mapping);
  SpaceId make(Node node);
  SpaceId leaf(const Mapping& mapping);
  /// The mappings that start below `address`, or else those that do not.
  SpaceId part(SpaceId tree, RuntimeAddress address, bool below);
  SpaceId join(SpaceId below, SpaceId above);

  std::vector<Node> nodes_{1};
  std::vector<Mapping> mappings_;
  HashMap<SpaceId, SpaceId> treaps_;  ///< What `as_treap` has made.
  std::size_t first_unshared_ = 1;    ///< Nodes from here on belong to no finished space yet, and may be changed.
};

}  // namespace hodo::replay
