#pragma once

#include <vector>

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
class AddressSpaces {
 public:
  /// `space` with `mapping` laid over whatever was there.
  [[nodiscard]] SpaceId with(SpaceId space, const Mapping& mapping);
  [[nodiscard]] const Mapping* find(SpaceId space, RuntimeAddress address) const;

 private:
  struct Node {
    std::uint32_t mapping = 0;
    SpaceId below{};
    SpaceId above{};
  };

  SpaceId make(Node node);
  SpaceId leaf(const Mapping& mapping);
  /// The mappings that start below `address`, or else those that do not.
  SpaceId part(SpaceId tree, RuntimeAddress address, bool below);
  SpaceId join(SpaceId below, SpaceId above);

  std::vector<Node> nodes_{1};
  std::vector<Mapping> mappings_;
  std::size_t first_unshared_ = 1;  ///< Nodes from here on belong to no finished space yet, and may be changed.
};

}  // namespace hodo::replay
