#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "base/core/hash_map.hpp"
#include "pt/blocks.hpp"
#include "pt/branch_packets.hpp"
#include "pt/leg.hpp"
#include "pt/return_stack.hpp"

namespace hodo::pt {

/// One worker's decoded code for those who want only the outline of a trace. Paths pay when the same ones recur, but a
/// large program has millions. Here each basic block is 16 bytes and is linked to its successors, so even a compiler
/// mostly stays in the processor's cache, and the walk makes no lookup but for the target of a TIP.
///
/// It takes only what is regular. At anything else, such as a far branch, missing code or a packet that does not fit,
/// it stops after the last answer that it used, and the decoder goes on by paths.
class BlockGraph {
 public:
  static constexpr std::size_t max_packets = 511;

  /// Without `functions`, each walk gives one leg, which has only counts and a time.
  BlockGraph(const Config& config, FunctionNumbers* functions, std::size_t memory_limit);

  /// Sets the address space and mode of the walks that follow, and forgets all blocks if they are over the limit.
  void select(const CodeSource& code, Mode mode);
  /// Walks from `ip` through as many of the packets as it can. The first is none: it has only the time at the start.
  [[nodiscard]] Followed follow(std::span<const BranchPacket> packets, Address ip, ReturnStack& returns, LegList& legs);

 private:
  /// The offset in bytes of a node and of its extent, so that one link leads to the next in a single load. Its low bits
  /// are the node's End, so that the walk's next branch need not wait for the node to reach the cache. 0 is none.
  using NodeId = std::uint32_t;
  /// One bit of a TNT, or a TIP; and the number of its packet.
  using Answer = std::uint16_t;
  static constexpr std::size_t max_answers = 6 * max_packets;
  static constexpr std::size_t max_blocks = 2 * max_answers;
  static_assert(2 * max_blocks <= Counts::max_blocks, "a node may have two taken branches");

  /// How a block ends.
  enum class End : std::uint8_t {
    irregular,
    call,
    ret,
    indirect_jump,
    indirect_call,
    jump,
    call_to_next,     ///< It only reads the instruction pointer.
    plain,            ///< At a size limit, or at the end of its function or region.
    conditional = 8,  ///< The commonest has a bit to itself.
  };
  /// A block; or two, if the first only jumps to the second, nearby in its function.
  struct Node {
    /// The block that follows in memory and the branch's target, once known. A conditional branch is linked only
    /// within its function.
    std::array<NodeId, 2> links{};
    Leg::Destination landing = 0;
    Counts::Brief counts = 0;  ///< But for the branch at its end.
  };
  /// What the walk itself does not need of a block.
  struct Extent {
    Address start = 0;
    std::int32_t displacement = 0;  ///< From the end to the branch's target.
    std::int16_t size = 0;          ///< From the start to the end, which a jump may have put before it.
    std::uint16_t region = 0;
  };
  static constexpr unsigned node_shift = 4;
  static_assert(sizeof(Node) == 1U << node_shift && sizeof(Extent) == sizeof(Node));
  static constexpr NodeId end_mask = (1U << node_shift) - 1;
  template <class T>
  [[nodiscard]] static T& at_offset(T* all, std::size_t offset) {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(all) + offset);
  }
  template <class T>
  [[nodiscard]] static T& entry(T* all, NodeId id) {
    return at_offset(all, id & ~end_mask);
  }
  [[nodiscard]] Node& node_of(NodeId id) { return entry(nodes_.data(), id); }
  [[nodiscard]] const Extent& extent_of(NodeId id) const { return entry(extents_.data(), id); }

  struct Region {
    CodeRegion code;
    HashMap<std::uint32_t, NodeId> nodes;  ///< By offset.
  };
  struct RecentTarget {
    Address address = 0;
    NodeId node = 0;
    std::uint32_t epoch = 0;
  };
  struct Room {
    std::array<Answer, 1 + max_answers + 8> answers;  ///< The first stands for the time at the start.
    std::array<NodeId, max_blocks> calls;             ///< The blocks that the walk's own open calls return to.
  };
  struct Walk {
    NodeId node = 0;
    const BranchPacket* packets = nullptr;
    const Answer* answer = nullptr;
    NodeId* call = nullptr;
    Leg* leg = nullptr;
    const ReturnStack* returns = nullptr;
    ReturnStack::Top top;
    Counts counts{0, 0, 0, 0};
    Counts counts_in_legs{0, 0, 0, 0};
    std::size_t unasked_left = max_blocks - max_answers;  ///< Ends a loop of branches that use no answer.
  };

  [[nodiscard]] static bool in_one_function(const Node& a, const Node& b) { return (a.landing ^ b.landing) <= 1; }

  // Walking: block_walk.cpp.
  [[nodiscard]] const Answer* list_answers(std::span<const BranchPacket> packets);
  /// Returns whether it used all answers before `end`.
  [[nodiscard]] bool walk_until(const Answer* end, Walk& walk);
  /// The same, once the answer at `end` is marked as a TIP.
  template <bool lists_legs>
  [[nodiscard]] bool walk_to(const Answer* end, Walk& walk);

  // Building: block_graph.cpp.
  [[nodiscard]] NodeId node_at(Address address) {
    RecentTarget& recent = recent_[address * 0x9e3779b97f4a7c15ULL >> (64U - recent_bits)];
    if (recent.address != address || recent.epoch != epoch_) [[unlikely]] {
      recent = {address, look_up(address), epoch_};
    }
    return recent.node;
  }
  [[nodiscard]] NodeId look_up(Address address);
  [[nodiscard]] NodeId node_in(std::uint16_t region, Address address);
  [[nodiscard]] NodeId build(std::uint16_t region, Address start);
  [[nodiscard]] End end_of(const Block& block, const CodeRegion& region) const;
  [[nodiscard]] NodeId link(NodeId from, bool to_target);
  void clear();

  static constexpr unsigned recent_bits = 12;

  bool return_compression_;
  FunctionNumbers* functions_;
  std::size_t node_limit_;
  const CodeSource* code_ = nullptr;
  Mode mode_ = Mode::bits_64;
  std::uint32_t epoch_ = 1;
  std::vector<Node> nodes_;
  std::vector<Extent> extents_;
  std::vector<Region> regions_;
  std::map<std::tuple<std::uint64_t, Address, std::size_t, Mode>, std::uint16_t> region_numbers_;
  std::vector<RecentTarget> recent_;
  std::unique_ptr<Room> room_;
};

}  // namespace hodo::pt
