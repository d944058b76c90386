// Walks the graph. Where one packet ends and the next begins cannot be predicted, so the packets are first spread,
// without branches, into one answer for each of the program's branches. The walk's own branches then follow the
// program's, and are predicted nearly as well.

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/core/prefetch.hpp"
#include "pt/block_graph.hpp"

namespace hodo::pt {
namespace {

// An answer has these two bits, and above them its packet's offset in bytes.
constexpr std::uint16_t taken_bit = 1;
constexpr std::uint16_t tip_bit = 2;
constexpr std::uint16_t packet_step = sizeof(BranchPacket);
static_assert(std::has_single_bit(packet_step) && BlockGraph::max_packets * packet_step <= UINT16_MAX);

constexpr std::size_t number_of_packet(std::size_t answer) { return answer / packet_step; }

struct alignas(16) SpreadBits {
  std::array<std::uint16_t, 7> kinds{};
  std::uint16_t count = 0;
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
  using Eight = Answer __attribute__((vector_size(16)));
  room_->answers[0] = 0;
  Answer* out = &room_->answers[1];
  Eight offset{};
  for (const BranchPacket& packet : packets.subspan(1)) {
    const SpreadBits& spread = spread_bits[packet.bits];
    offset += packet_step;
    const Eight answers = load<Eight>(reinterpret_cast<const std::byte*>(&spread)) | offset;
    std::memcpy(out, &answers, sizeof answers);
    out += spread.count;
  }
  return out;
}

template <bool lists_legs>
bool BlockGraph::walk_to(const Answer* end, Walk& walk) {
  const Node* nodes = nodes_.data();
  NodeId id = walk.node;
  const Answer* at = walk.answer;
  NodeId* call = walk.call;
  Leg* leg = walk.leg;
  Counts counts = walk.counts;
  Counts counts_in_legs = walk.counts_in_legs;

  const BranchPacket* const packets = walk.packets;

  // Those of these that give a block give 0 for missing code.
  const auto found = [&](NodeId node) { return nodes = nodes_.data(), node; };
  const auto target_of = [&](std::size_t answer) { return found(node_at(packets[number_of_packet(answer)].target)); };
  const auto successor = [&](bool to_target) {
    const NodeId linked = entry(nodes, id).links[to_target ? 1 : 0];
    return __builtin_expect(linked != 0, 1) ? linked : found(link(id, to_target));
  };
  const auto add_leg = [&](NodeId to, Move::Kind kind, NodeId addressed) {
    if constexpr (lists_legs) {
      Counts own = counts;
      own -= std::exchange(counts_in_legs, counts);
      expect_writes_after(leg);
      *leg++ = {packets[number_of_packet(at[-1])].tsc, extent_of(addressed).start, own, entry(nodes, id).landing >> 1U,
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
    std::size_t answer = *at;
    const auto how = static_cast<End>(id & end_mask);
    if (how != End::conditional) counts += Counts::of(entry(nodes, id).counts);
    NodeId next = 0;
    if (how == End::conditional) {
      if ((answer & tip_bit) != 0) break;
      constexpr auto conditional = static_cast<std::size_t>(End::conditional);
      std::size_t from = 0;
      std::size_t to = id;
      do {
        const Node& node = at_offset(nodes, (from = to) - conditional);
        const std::size_t taken = answer & taken_bit;
        counts += Counts::of(node.counts);
        counts += {0, taken, 0, 0};
        to = node.links[taken];
        answer = *++at;
      } while ((to & conditional) != 0 && (answer & tip_bit) == 0);
      id = static_cast<NodeId>(to);
      if (id != 0) [[likely]] {
        continue;
      }
      id = static_cast<NodeId>(from);
      const bool taken = (at[-1] & taken_bit) != 0;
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

bool BlockGraph::walk_until(const Answer* end, Walk& walk) {
  // A run of conditional branches then needs no test for the end.
  Answer& marked = room_->answers[static_cast<std::size_t>(end - room_->answers.data())];
  const Answer unmarked = std::exchange(marked, tip_bit);
  const bool used_all = functions_ != nullptr ? walk_to<true>(end, walk) : walk_to<false>(end, walk);
  marked = unmarked;
  return used_all;
}

Followed BlockGraph::follow(std::span<const BranchPacket> packets, Address ip, ReturnStack& returns, LegList& legs) {
  const Answer* const first = &room_->answers[1];
  const Answer* const all_end = list_answers(packets);
  const Walk start{node_at(ip), packets.data(), first, room_->calls.data(), legs.room_for(max_blocks + 1),
                   &returns,    returns.top};

  // A walk that fails has gone beyond its last answer, so it is made again up to there.
  Followed followed;
  Walk walk = start;
  const Answer* end = all_end;
  for (;; end = walk.answer, walk = start) {
    if (end == first) return {.ip = ip};
    followed = {.packets = number_of_packet(end[-1])};
    std::size_t tick = followed.packets;
    while (tick != 0 && !packets[tick].ticked) --tick;
    if (tick != 0) {
      followed.last_tick = &packets[tick];
      const auto is_earlier = [&](Answer answer) { return number_of_packet(answer) < tick; };
      if (!walk_until(std::partition_point(first, end, is_earlier), walk)) continue;
      followed.instructions_at_tick = walk.counts.instructions();
    }
    if (walk_until(end, walk)) break;
  }

  for (; end != all_end && number_of_packet(*end) == followed.packets; ++end) {
    followed.rest = static_cast<std::uint8_t>(2U * followed.rest + (*end & taken_bit));
  }
  followed.ip = extent_of(walk.node).start;
  followed.instructions = walk.counts.instructions();
  returns.top = walk.top;
  for (const NodeId call : std::span{room_->calls.data(), walk.call}) returns.push(extent_of(call).start);
  walk.counts -= walk.counts_in_legs;
  if (walk.counts.instructions() != 0) {
    *walk.leg++ = {packets[followed.packets].tsc, 0, walk.counts, node_of(walk.node).landing >> 1U, 0};
  }
  legs.extend_to(walk.leg);
  return followed;
}

}  // namespace hodo::pt
