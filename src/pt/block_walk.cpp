// Walks the graph. Where one packet ends and the next begins cannot be predicted, so the packets are first spread,
// without branches, into one answer for each of the program's branches. The walk's own branches then follow the
// program's, and are predicted nearly as well.

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "pt/block_graph.hpp"

namespace hodo::pt {
namespace {

// From its low end, an answer has these two bits, its packet's number from 1, and a TIP's block.
constexpr std::uint32_t taken_bit = 1;
constexpr std::uint32_t tip_bit = 2;
constexpr unsigned packet_shift = 2;
constexpr unsigned target_shift = 11;

constexpr std::uint32_t packet_of_answer(std::uint32_t answer) {
  return answer >> packet_shift & BlockGraph::max_packets;
}

struct alignas(32) SpreadBits {
  std::array<std::uint32_t, 7> kinds{};
  std::uint32_t count = 0;
};

/// By a BranchPacket's bits.
constexpr std::array<SpreadBits, 128> spread_bits = [] {
  std::array<SpreadBits, 128> table{};
  table[no_bits] = {{tip_bit}, 1};
  for (unsigned bits = no_bits + 1; bits < table.size(); ++bits) {
    for (unsigned bit = std::bit_floor(bits) / 2; bit != 0; bit /= 2) {
      table[bits].kinds[table[bits].count++] = (bits & bit) != 0 ? taken_bit : 0;
    }
  }
  return table;
}();

}  // namespace

const BlockGraph::Answer* BlockGraph::list_answers(std::span<const BranchPacket> packets) {
  static_assert(target_shift + node_bits == 32 && max_packets + 1 == 1U << (target_shift - packet_shift));
  using Four = Answer __attribute__((vector_size(16)));
  room_->answers[0] = 0;
  Answer* out = &room_->answers[1];
  Tsc* time = &room_->times[1];
  Four number{};
  for (const BranchPacket& packet : packets) {
    const SpreadBits& spread = spread_bits[packet.bits];
    number += 1U << packet_shift;
    const Four low = load<Four>(reinterpret_cast<const std::byte*>(&spread)) | number;
    const Four high = load<Four>(reinterpret_cast<const std::byte*>(&spread) + sizeof low) | number;
    // A TNT repeats the last TIP's target, which is quicker to look up again than to test for. Its block is not used.
    const Four target = Four{node_at(packet.target) << (target_shift - node_shift)};
    const Four first = low | target;
    std::memcpy(out, &first, sizeof first);
    std::memcpy(out + 4, &high, sizeof high);
    out += spread.count;
    *time++ = packet.tsc;
  }
  return out;
}

inline Tsc BlockGraph::time_before(const Answer* answer) const { return room_->times[packet_of_answer(answer[-1])]; }

template <bool lists_legs>
bool BlockGraph::walk_to(const Answer* end, Walk& walk) {
  const Node* nodes = nodes_.data();
  NodeId id = walk.node;
  const Answer* at = walk.answer;
  NodeId* call = walk.call;
  Leg* leg = walk.leg;
  Counts counts = walk.counts;
  Counts counts_in_legs = walk.counts_in_legs;

  const auto target_of = [](Answer answer) { return answer >> target_shift << node_shift; };
  // Those of these that give a block give 0 for missing code.
  const auto found = [&](NodeId node) { return nodes = nodes_.data(), node; };
  const auto successor = [&](bool to_target) {
    const NodeId linked = entry(nodes, id).links[to_target ? 1 : 0];
    return __builtin_expect(linked != 0, 1) ? linked : found(link(id, to_target));
  };
  const auto add_leg = [&](NodeId to, Move::Kind kind, NodeId addressed) {
    if constexpr (lists_legs) {
      Counts own = counts;
      own -= std::exchange(counts_in_legs, counts);
      *leg++ = {time_before(at), extent_of(addressed).start, own, entry(nodes, id).landing >> 1U,
                entry(nodes, to).landing | Leg::pack({}, kind)};
    }
  };
  const auto jump = [&](NodeId to, Move::Kind kind) {
    if (lists_legs && !in_one_function(entry(nodes, id), entry(nodes, to))) add_leg(to, kind, 0);
    return to;
  };
  const auto enter = [&](NodeId to) {
    const NodeId back = *call++ = successor(false);
    counts += {0, 1, 1, 0};
    add_leg(to, Move::Kind::call, back);
    return back != 0 ? to : 0;
  };

  while (at < end) {
    const Answer answer = *at;
    const End how = entry(nodes, id).end;
    counts += {entry(nodes, id).instructions, 0, 0, 0};
    NodeId next = 0;
    if (how == End::conditional) {
      if ((answer & tip_bit) != 0) break;
      ++at;
      counts += {0, answer & taken_bit, 0, 0};
      next = entry(&nodes->links[answer & taken_bit], id);
      if (next != 0) [[likely]] {
        id = next;
        continue;
      }
      const bool taken = (answer & taken_bit) != 0;
      next = jump(successor(taken), taken ? Move::Kind::direct_jump : Move::Kind::none);
    } else if (how == End::ret) {
      const bool is_compressed = (answer & tip_bit) == 0;
      if (is_compressed && ((answer & taken_bit) == 0 || !return_compression_)) break;
      if (call != room_->calls.data()) [[likely]] {
        next = *--call;
      } else if (const Address popped = walk.returns->pop(walk.top); is_compressed) {
        next = found(node_at(popped));
      }
      if (!is_compressed) next = target_of(answer);
      if (next == 0) break;
      ++at;
      counts += {0, 1, 0, 1};
      add_leg(next, Move::Kind::ret, next);
    } else if (how == End::indirect_jump || how == End::indirect_call) {
      if ((answer & tip_bit) == 0) break;
      ++at;
      if (how == End::indirect_jump) {
        counts += {0, 1, 0, 0};
        next = jump(target_of(answer), Move::Kind::indirect_jump);
      } else {
        next = enter(target_of(answer));
      }
    } else if (how == End::irregular || walk.unasked_left-- == 0) {
      break;
    } else if (how == End::call) {
      next = enter(successor(true));
    } else {
      counts += {0, how != End::plain ? 1U : 0U, how == End::call_to_next ? 1U : 0U, 0};
      next = jump(successor(true), how != End::plain ? Move::Kind::direct_jump : Move::Kind::none);
    }
    if (next == 0) [[unlikely]] {
      // The answer that led into missing code is left to the paths too.
      at -= how == End::conditional || how == End::indirect_jump || how == End::indirect_call ? 1 : 0;
      break;
    }
    id = next;
  }
  walk.node = id;
  walk.answer = at;
  walk.call = call;
  walk.leg = leg;
  walk.counts = counts;
  walk.counts_in_legs = counts_in_legs;
  return at >= end;
}

Followed BlockGraph::follow(std::span<const BranchPacket> packets, Address ip, Tsc tsc, ReturnStack& returns,
                            LegList& legs) {
  room_->times[0] = tsc;
  const Answer* const first = &room_->answers[1];
  const Answer* const all_end = list_answers(packets);
  const Walk start{node_at(ip), first, room_->calls.data(), legs.room_for(max_blocks + 1), &returns, returns.top};
  const auto walk_until = [this](const Answer* end, Walk& walk) {
    return functions_ != nullptr ? walk_to<true>(end, walk) : walk_to<false>(end, walk);
  };

  // A walk that fails has gone beyond its last answer, so it is made again up to there.
  Followed followed;
  Walk walk = start;
  const Answer* end = all_end;
  for (;; end = walk.answer, walk = start) {
    if (end == first) return {.ip = ip};
    followed = {.packets = packet_of_answer(end[-1])};
    std::size_t tick = followed.packets;
    while (tick != 0 && !packets[tick - 1].ticked) --tick;
    if (tick != 0) {
      followed.last_tick = &packets[tick - 1];
      const auto is_earlier = [&](Answer answer) { return packet_of_answer(answer) < tick; };
      if (!walk_until(std::partition_point(first, end, is_earlier), walk)) continue;
      followed.instructions_at_tick = walk.counts.instructions();
    }
    if (walk_until(end, walk)) break;
  }

  for (; end != all_end && packet_of_answer(*end) == followed.packets; ++end) {
    followed.rest = static_cast<std::uint8_t>(2U * followed.rest + (*end & taken_bit));
  }
  followed.ip = extent_of(walk.node).start;
  followed.instructions = walk.counts.instructions();
  returns.top = walk.top;
  for (const NodeId call : std::span{room_->calls.data(), walk.call}) returns.push(extent_of(call).start);
  walk.counts -= walk.counts_in_legs;
  if (walk.counts.instructions() != 0) {
    *walk.leg++ = {time_before(walk.answer), 0, walk.counts, node_of(walk.node).landing >> 1U, 0};
  }
  legs.extend_to(walk.leg);
  return followed;
}

}  // namespace hodo::pt
