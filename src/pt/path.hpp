#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "pt/code.hpp"
#include "pt/instruction.hpp"
#include "pt/packet.hpp"

namespace hodo::pt {

/// Instructions at consecutive addresses. Only the last can be a taken branch.
struct Run {
  Address start = 0;
  Address last = 0;                     ///< The address of the last instruction.
  const std::uint8_t* sizes = nullptr;  ///< Of each instruction.
  std::uint16_t instructions = 0;
  std::uint16_t flags = 0;  ///< Of the taken branch; 0 if there is none, which happens only in a path's last run.
  Transfer transfer = Transfer::none;  ///< Of the taken branch.
  std::uint8_t last_size = 0;          ///< Also in `sizes`, which is in another cache line.

  [[nodiscard]] Address end() const { return last + last_size; }
};

/// What a packet asks of a walk through the code.
struct Goal {
  enum class Kind : std::uint8_t {
    bits,             ///< Use up the bits.
    target,           ///< Use up the bits, then take the indirect branch that a TIP answers.
    decision,         ///< Stop before the next instruction that needs a packet.
    reach,            ///< Stop before `address`.
    disable,          ///< Take the branch that turns tracing off, going to `address` if that is not 0.
    disable_unpaged,  ///< The same with no address and no PIP before it, so a write to CR3 may be the cause.
    before_disable,   ///< Stop before the instruction that turns tracing off.
  };
  Kind kind = Kind::bits;
  std::uint8_t bits = no_bits;  ///< At most six.
  Address address = 0;

  [[nodiscard]] std::uint16_t code() const {
    return static_cast<std::uint16_t>(static_cast<unsigned>(kind) << 7U | bits);
  }
};

enum class Ending : std::uint8_t {
  // The decoder's inner loop takes the first three.
  reached,            ///< The goal is met; execution goes on at `exit`.
  near_target,        ///< It took a near branch, whose target is in the TIP.
  compressed_return,  ///< It took a return, whose target is on the return stack.
  far_target,
  disabled,
  unfinished,    ///< It met a size limit or the region's end; walk on from `exit`.
  needs_target,  ///< It stopped before an indirect branch with bits left, so the TIP is deferred.
  emulated_ptwrite,
  missing_code,
  mismatch,
  endless_loop,
};

/// A region in one execution mode, as one cache knows it.
struct KnownRegion {
  CodeRegion code;
  Mode mode = Mode::bits_64;
  std::uint64_t epoch = 0;  ///< Equals the cache's while the region is known to be mapped.
};

/// Everything that executes from one address towards one goal: the unit that the decoder caches.
/// The fields that the inner loop reads fill the first cache line.
struct alignas(64) Path {
  static constexpr std::size_t max_pushes = 3;
  static constexpr std::size_t max_runs = 32;

  Address start = 0;
  const KnownRegion* region = nullptr;
  Address exit = 0;
  std::array<Address, max_pushes> pushed{};  ///< Return addresses of the calls that are still open.
  std::uint16_t goal_code = 0;
  std::uint16_t instructions = 0;
  Ending ending = Ending::reached;
  std::uint8_t rest = no_bits;  ///< The bits that it did not use.
  std::uint8_t pushes = 0;
  std::uint8_t pops = 0;  ///< 1 if its last instruction returns from a call made before the path.
  /// Taken branches, without system calls, interrupts and their returns; and the calls and returns among them.
  std::uint8_t taken_branches = 0;
  std::uint8_t calls = 0;
  std::uint8_t returns = 0;

  std::span<const Run> runs;
  Address goal_address = 0;
  mutable const Path* next_in_bucket = nullptr;
};

}  // namespace hodo::pt
