#include "pt/branch_packets.hpp"

#include <algorithm>
#include <utility>

#include "base/core/arithmetic.hpp"
#include "pt/packet_forms.hpp"

namespace hodo::pt {
namespace {

/// Reads up to the next packet that has no form, as if the clock stood still. Returns the cycles that passed.
/// Each packet's `cycles` are those that passed before it, plus the clock's. Most traces have no CYC, and are read
/// faster without looking for one.
template <bool takes_cycs>
std::uint64_t read_stretch(const std::byte*& position, const std::byte* end, ReadingState& state, BranchPacket*& next,
                           const BranchPacket* room_end) {
  const Tsc now = state.clock.now();
  const unsigned ticks = now != 0 ? 1 : 0;
  const std::byte* at = position;
  BranchPacket* out = next;
  Address ip = state.last_ip;
  std::uint64_t cycles = state.clock.cycles();
  unsigned cycs = 0;  // Whether one came since the last branch packet.
  while (at < end && out < room_end) {
    const std::byte* const before = at;
    if constexpr (takes_cycs) {
      const auto word = load<std::uint32_t>(at);
      const CycForm& cyc = cyc_forms[std::to_integer<std::size_t>(*at)];
      if (cyc.is_irregular(word)) break;
      cycles += cyc.cycles(word);
      cycs |= cyc.count;
      at += cyc.size;
    }
    const auto first = std::to_integer<std::size_t>(*at);
    const PacketForm& form = packet_forms[first];
    ip = form.address(at, ip);
    *out = {ip, now, cycles, form.bits, form.size, (cycs & ticks) != 0};
    out += form.branches;
    cycs &= form.branches - 1U;
    at += packet_sizes[first];
    if (at == before) break;
  }
  if (out != next) {
    next->ticked |= std::exchange(state.ticked, false) && ticks != 0;
    state.after_cyc = false;
  }
  position = at;
  next = out;
  state.last_ip = ip;
  state.ticked = (state.ticked || cycs != 0) && ticks != 0;
  state.after_cyc |= cycs != 0;
  return cycles - state.clock.cycles();
}

}  // namespace

std::size_t read_branch_packets(Bytes bytes, std::size_t end, Tsc pause, ReadingState& state,
                                std::span<BranchPacket> room) {
  constexpr std::byte mtc{0x59};
  const std::byte* const safe_end = bytes.data() + std::min(end, less_by(bytes.size(), PacketForm::reach));
  const std::byte* at = bytes.data() + state.position;
  const BranchPacket* const room_end = room.data() + room.size();
  BranchPacket* next = room.data();
  Clock& clock = state.clock;
  // A cycle's length is known only at the next MTC. Dating packets afterwards saves reading them twice.
  for (bool lacks_rate = false;; at += 2) {
    BranchPacket* const first = next;
    const std::byte* const stretch_end = clock.now() < pause ? safe_end : at;
    const std::uint64_t cycles = clock.counts_cycles() ? read_stretch<true>(at, stretch_end, state, next, room_end)
                                                       : read_stretch<false>(at, stretch_end, state, next, room_end);
    state.position = static_cast<std::size_t>(at - bytes.data());
    if (lacks_rate) clock.measure_rate(cycles, state.after_cyc, PacketReader{bytes, state.position});
    if (cycles != 0) {
      const Clock::Pace pace = clock.pace();
      const std::uint64_t before = clock.cycles();
      for (BranchPacket& packet : std::span{first, next}) packet.tsc = pace.after(packet.cycles - before);
      clock.take_cyc(cycles);
    }
    if (next == room_end || at >= safe_end || *at != mtc || clock.now() >= pause) break;
    lacks_rate = clock.take_mtc(std::to_integer<std::uint32_t>(at[1]), state.after_cyc);
    state.after_cyc = false;
    state.ticked = clock.now() != 0;
  }
  return static_cast<std::size_t>(next - room.data());
}

}  // namespace hodo::pt
