#pragma once

#include <vector>

#include "pt/code.hpp"
#include "pt/instruction.hpp"
#include "trace/vocabulary.hpp"

namespace hodo::trace {

/// A sample made from a trace, before any of its addresses has a name.
struct TraceSample {
  /// Up to `error`, these are the synthesized events in the order of their ids.
  enum class Kind : std::uint8_t {
    branch,
    instruction,
    transaction,
    ptwrite,
    core_ratio,
    psb,
    mwait,
    power_entry,
    execution_stop,
    power_exit,
    control_flow,
    error,
    listed,  ///< A sample of another source.
  };

  pt::Address ip = 0;
  pt::Address addr = 0;
  Timestamp time{};
  /// A branch's call depth, an instruction's period, an error's code, a listed sample's position, or
  /// else the payload.
  std::uint64_t value = 0;
  std::uint16_t context = 0;  ///< Indexes the block's.
  std::uint16_t flags = 0;
  Kind kind = Kind::branch;
  pt::Mode mode = pt::Mode::bits_64;
  std::uint8_t size = 0;  ///< Of the instruction at `ip`, if one was executed there.
  bool exact_address = false;
};
inline constexpr std::size_t synthesized_kinds = raw(TraceSample::Kind::error);

/// Consecutive samples: the unit in which they are handed to other threads.
struct SampleBlock {
  struct Context {
    Pid pid = no_pid;
    Tid tid = no_tid;
    Cpu cpu = no_cpu;
    Moment moment;
    std::uint32_t region = 0;

    bool operator==(const Context&) const = default;
  };
  /// The sample's entries end at these indexes in `chains` and `last_branches`, and begin where the last one's end.
  struct Extra {
    std::uint32_t chain_end = 0;
    std::uint32_t last_branches_end = 0;
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;  ///< 0 unless they have been counted up to this sample.
  };

  /// A block's text should fit the CPU's cache. It is full at this many samples, but has room for one path's more.
  static constexpr std::size_t full_size = 1024;
  static constexpr std::size_t spare_room = 64;

  [[nodiscard]] std::span<const TraceSample> samples() const { return std::span{room}.first(size); }

  std::vector<TraceSample> room{full_size + spare_room};
  std::size_t size = 0;
  std::vector<Context> contexts;
  std::vector<Extra> extras;          ///< One for each sample, or none at all.
  std::vector<std::uint64_t> chains;  ///< As in a record.
  std::vector<perf_branch_entry> last_branches;

  void clear() {
    size = 0;
    contexts.clear();
    extras.clear();
    chains.clear();
    last_branches.clear();
  }
};

}  // namespace hodo::trace
