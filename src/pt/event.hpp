#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "pt/path.hpp"

namespace hodo::pt {

/// One execution of a path.
struct Step {
  const Path* path;
  Address to;  ///< Where execution went next; 0 if the trace ended without saying.
  /// The time of all its instructions. A path is cut where time advances: just before the
  /// instruction that uses the first packet after the timing packet.
  Tsc tsc;
  std::uint64_t cycles;  ///< Traced so far; only differences within a segment mean anything.

  /// Where the branch that ends `run`, one of the path's own, went.
  [[nodiscard]] Address target(const Run& run) const { return &run == &path->runs.back() ? to : (&run + 1)->start; }
};

/// Why instructions are missing. The numbers are perf's error codes.
enum class GapCause : std::uint8_t {
  none = 0,
  bad_packet = 3,
  missing_code = 5,
  mismatch = 6,
  overflow = 7,
  lost_data = 8,
  endless_loop = 10,
  broken_ptwrite = 11,
};

/// perf's wording, such as "Failed to get instruction".
[[nodiscard]] std::string_view describe(GapCause cause);

/// Whatever is not the execution of an instruction.
struct FlowEvent {
  enum class Kind : std::uint8_t {
    branch,       ///< A trace begin, an interrupt, an asynchronous trace end or a transaction abort.
    position,     ///< When the code is not walked: execution passed `from`.
    gap,          ///< Decoding stopped at `from`, for `cause`; it does not stop for broken_ptwrite.
    psb,          ///< Execution is at `from`, or at `to` if this ends a gap; tracing is on if `exact_address`.
    transaction,  ///< flags: in_tx at a begin, none at a commit, tx_abort at an abort (a branch follows).
    ptwrite,
    core_ratio,  ///< payload: the CBR packet's two bytes.
    mwait,       ///< For mwait, power_entry and power_exit, payload: the packet's.
    power_entry,
    execution_stop,
    power_exit,
    control_flow,  ///< FlowEvent trace. payload: the type, and the vector from bit 8.
    paging,        ///< payload: CR3, with bit 0 set in a guest.
    vmcs,
    mode,  ///< payload: the new Mode.
  };

  Kind kind = Kind::branch;
  GapCause cause = GapCause::none;
  bool exact_address = false;  ///< `from` came in a FUP; otherwise it is the last address known.
  std::uint16_t flags = 0;
  Address from = 0;
  Address to = 0;
  std::uint64_t payload = 0;
  std::uint64_t offset = 0;  ///< In the stream, of the packet behind it.
  Tsc tsc = 0;
  Tsc estimated_tsc = 0;  ///< Plus two cycles for each instruction since the last timing packet.
  std::uint64_t cycles = 0;
};

}  // namespace hodo::pt
