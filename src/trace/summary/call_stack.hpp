#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pt/event.hpp"

namespace hodo::pt {

/// The function around an address. The ids are the caller's own.
struct Place {
  std::uint32_t function = 0;
  bool at_entry = false;
};

/// A branch, as far as the call stack cares.
struct Move {
  enum class Kind : std::uint8_t {
    none,
    call,             ///< `address` is the return address.
    ret,              ///< `address` is the target.
    untraced_return,  ///< A return into code that is not traced.
    direct_jump,
    indirect_jump,
    resume,  ///< Tracing begins, or says where it is at a PSB.
    gap,     ///< Cuts the stack.
  };
  Kind kind = Kind::none;
  Place place;  ///< Of the target.
  Address address = 0;

  /// The move that a taken branch makes; the caller fills in `place`.
  [[nodiscard]] static Move of(const Run& run, Address target);
  /// The same for an event, whose target is `target_of(event)`.
  [[nodiscard]] static Move of(const Event& event);
  [[nodiscard]] static Address target_of(const Event& event) { return event.to != 0 ? event.to : event.from; }
};

struct Frame {
  std::uint32_t function = 0;
  /// The function was found running: its call was not seen, and it began some time before `start`.
  bool inferred = false;
  Address return_address = 0;  ///< 0 if unknown.
  Tsc start = 0;
};

enum class Closure : std::uint8_t {
  returned,  ///< By its own return, or by a tail call.
  skipped,   ///< Inferred: execution left it by a long jump, an exception or a switch of stacks.
  cut,       ///< At a gap or the end of the trace: it went on for an unknown time.
};

/// Frames open and close in strict nesting, and their times never decrease.
class FrameListener {
 public:
  virtual ~FrameListener() = default;
  virtual void on_open(const Frame& frame, std::size_t depth) = 0;
  virtual void on_close(const Frame& frame, std::size_t depth, Tsc end, Closure closure) = 0;
};

/// One thread's calls. Returns are matched to return addresses rather than counted, so long jumps,
/// exceptions, tail calls and switches of stacks do not make it drift.
class CallStack {
 public:
  /// A deeper stack is cut as at a gap.
  static constexpr std::size_t max_depth = std::size_t{1} << 18U;

  explicit CallStack(FrameListener& listener) : listener_{&listener} {}

  void apply(const Move& move, Tsc tsc);
  /// At a gap or the end of the trace: closes every frame at the last time known.
  void cut(Tsc tsc);

  [[nodiscard]] std::span<const Frame> frames() const { return frames_; }
  /// The latest time it was given.
  [[nodiscard]] Tsc now() const { return now_; }

 private:
  void return_to(const Move& move);
  void jump(const Move& move);
  void replace_top(std::uint32_t function, bool inferred);
  void resume(Place place);
  [[nodiscard]] bool unwind_to(std::uint32_t function);
  [[nodiscard]] bool runs(std::uint32_t function) const {
    return !frames_.empty() && frames_.back().function == function;
  }
  void open(std::uint32_t function, bool inferred, Address return_address);
  void close(Closure closure);

  FrameListener* listener_;
  std::vector<Frame> frames_;
  Tsc now_ = 0;
};

}  // namespace hodo::pt
