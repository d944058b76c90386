#pragma once

#include <cstdint>
#include <span>

#include "pt/clock.hpp"

namespace hodo::pt {

/// A short TNT or a TIP, with its time. It has no initializers, as there are buffers of many.
struct BranchPacket {
  Address target;  ///< Of a TIP.
  Tsc tsc;
  std::uint64_t cycles;
  std::uint8_t bits;  ///< `no_bits` in a TIP.
  std::uint8_t size;
  bool ticked;  ///< A timing packet came since the branch packet before.
};

/// Where reading stands, and all that it carries from one packet to the next.
struct ReadingState {
  std::size_t position = 0;
  Address last_ip = 0;
  bool after_cyc = false;
  bool ticked = false;
  Clock clock;
};

/// Reads branch packets into `room`, and gives the CYCs and MTCs between them to the clock. It stops just after the
/// packet that fills `room`; or else before any other kind of packet, at `end`, or near an MTC once `pause` has come.
/// Returns how many it read.
std::size_t read_branch_packets(Bytes bytes, std::size_t end, Tsc pause, ReadingState& state,
                                std::span<BranchPacket> room);

/// How far the code was followed through some branch packets.
struct Followed {
  std::size_t packets = 0;      ///< Those that were begun.
  std::uint8_t rest = no_bits;  ///< What is left of the last one, if it is a TNT.
  bool target_is_left = false;  ///< The last one is a TIP, whose branch was not reached.
  Address ip = 0;
  std::uint64_t instructions = 0;
  const BranchPacket* last_tick = nullptr;
  std::uint64_t instructions_at_tick = 0;  ///< Those that the packets before `last_tick` account for.
};

}  // namespace hodo::pt
