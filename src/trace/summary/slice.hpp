#pragma once

#include <cstdint>
#include <vector>

#include "base/core/ids.hpp"
#include "base/core/text_buffer.hpp"
#include "pt/trace.hpp"
#include "trace/summary/call_stack.hpp"

namespace hodo::trace {

struct TimedMove {
  Move move;
  pt::Tsc tsc = 0;
};

/// Where instructions are missing.
struct Gap {
  pt::GapCause cause = pt::GapCause::none;
  std::uint32_t queue = 0;
  Tid tid = no_tid;
  std::uint64_t offset = 0;
  pt::Address address = 0;
  std::uint64_t instructions_before = 0;  ///< In the slice; and once merged, in the whole trace.
  const pt::CodeSource* code = nullptr;
};

/// What one thread did on one queue without a break, boiled down by a worker.
struct Slice {
  pt::Tsc start = 0;
  Tid tid = no_tid;
  std::uint64_t instructions = 0;
  std::vector<Gap> gaps;
  std::vector<TimedMove> moves;
  TextBuffer addresses;

  [[nodiscard]] std::size_t memory_used() const {
    return sizeof *this + gaps.size() * sizeof(Gap) + moves.size() * sizeof(TimedMove) + addresses.size();
  }
};

/// One worker's way of boiling decoded trace down. Its calls come in trace order within a slice, and between calls it
/// keeps nothing that belongs to the slice.
class SliceWriter {
 public:
  virtual ~SliceWriter() = default;
  /// The paths' ids belong to `generation` of the worker's cache.
  virtual void add_steps(std::span<const pt::Step> steps, std::uint64_t generation, const pt::CodeSource& code,
                         Slice& slice) = 0;
  virtual void add_event(const pt::FlowEvent& /*event*/, const pt::CodeSource& /*code*/, Slice& /*slice*/) {}
  /// The slice's thread may have run unseen since it was last heard of.
  virtual void add_loss(Slice& /*slice*/) {}
};

}  // namespace hodo::trace
