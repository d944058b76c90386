#pragma once

#include <memory>
#include <vector>

#include "pt/decoder.hpp"
#include "trace/input/schedule.hpp"
#include "trace/summary/function_table.hpp"

namespace hodo::trace {

/// A point in the steps of a piece: just before this run of this step. Among legs, `step` counts those.
struct FlowPosition {
  std::uint32_t step = 0;
  std::uint32_t run = 0;

  auto operator<=>(const FlowPosition&) const = default;
};

/// A point where more happens than that instructions execute.
struct FlowMark {
  enum class Kind : std::uint8_t {
    event,
    tick,              ///< The clock moves to `event.tsc`, though the next few instructions keep the earlier time.
    stop,              ///< Tracing has been turned off.
    user_entry,        ///< The next run returns to user code, at about `event.estimated_tsc`.
    switch_announced,  ///< The kernel was called to write the record of a switch.
    switch_made,       ///< The kernel has branched to where threads change.
  };

  FlowPosition position;
  Kind kind = Kind::event;
  bool in_transaction = false;  ///< From here on.
  pt::FlowEvent event;
};

/// The control flow of a segment, or of a part of a very long one.
struct DecodedPiece {
  pt::FilledList<pt::Step> steps;  ///< Or else legs.
  pt::LegList legs;
  std::vector<FlowMark> marks;
  bool starts_in_transaction = false;
  std::vector<std::shared_ptr<const void>> paths;  ///< Keeps those of the steps alive.

  [[nodiscard]] FlowPosition end() const { return {static_cast<std::uint32_t>(steps.size() + legs.size())}; }
};

/// The code that one worker has decoded.
struct alignas(64) WorkerCode {
  std::unique_ptr<pt::PathCache> paths;
  std::unique_ptr<FunctionCache> functions;
  std::unique_ptr<pt::BlockGraph> graph;
};

/// Decodes one segment, each part of it in the address space that was then in use.
class SegmentDecoder {
 public:
  struct Wanted {
    bool ticks = false;
    Schedule::SwitchAddresses switches;
    bool legs = false;                   ///< In place of steps, which list every instruction and cost more.
    FunctionTable* functions = nullptr;  ///< Without it, legs have only counts and times.
    std::span<const pt::Tsc> pauses;     ///< Rising. No leg reaches across one.
    // The workers choose these, unless they are set.
    std::size_t segment_size = 0;
    std::size_t bytes_a_piece = 0;
    std::size_t memory_for_code = 0;  ///< In each worker.
  };

  SegmentDecoder(const Schedule& input, const Wanted& wanted, std::uint32_t queue, const pt::Segment& segment);

  /// Replaces `piece` by what comes next.
  void fill(DecodedPiece& piece, WorkerCode& code);

  [[nodiscard]] bool done() const { return decoder_.done(); }
  [[nodiscard]] std::uint64_t first_cycles() const { return first_cycles_; }
  [[nodiscard]] const pt::Decoder& decoder() const { return decoder_; }

 private:
  void prepare(WorkerCode& code) const;
  [[nodiscard]] pt::Tsc next_pause() const;
  /// The batch began at position `first` of the piece.
  void add_batch(const pt::Batch& batch, std::size_t first, FunctionCache* functions, DecodedPiece& piece);
  void mark_switches_in_legs(std::size_t first_leg, FunctionCache& functions, DecodedPiece& piece) const;
  void mark_switches(std::size_t first_step, DecodedPiece& piece) const;
  void mark_tick(DecodedPiece& piece);

  const Schedule& input_;
  const Wanted& wanted_;
  std::uint32_t queue_;
  pt::Decoder decoder_;
  std::uint64_t first_cycles_;
  pt::Tsc now_;
  pt::Tsc last_tick_ = 0;
  Schedule::CodeInUse running_;
  bool in_transaction_;
};

/// The time of an event. Coarse clocks would have user code run before the system call that mapped it had ended, so on
/// the way into user code the instructions since the last timing packet are counted in.
[[nodiscard]] inline pt::Tsc time_of_event(const Schedule& input, const pt::FlowEvent& event) {
  const bool enters_user =
      (event.from == 0 || input.is_kernel(event.from)) && event.to != 0 && !input.is_kernel(event.to);
  return enters_user && event.kind != pt::FlowEvent::Kind::psb && input.timed() ? event.estimated_tsc : event.tsc;
}

}  // namespace hodo::trace
