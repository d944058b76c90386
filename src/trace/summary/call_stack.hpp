#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pt/event.hpp"
#include "store/sinks.hpp"

namespace hodo::trace {

/// The function around an address. The ids are the caller's own.
struct Landing {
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
  Landing landing;  ///< Of the target.
  pt::Address address = 0;

  /// The move that a taken branch makes; the caller fills in `landing`.
  [[nodiscard]] static Move of(const pt::Run& run, pt::Address target);
  /// The same for an event, whose target is `target_of(event)`.
  [[nodiscard]] static Move of(const pt::FlowEvent& event);
  [[nodiscard]] static pt::Address target_of(const pt::FlowEvent& event) {
    return event.to != 0 ? event.to : event.from;
  }
};

struct Activation {
  std::uint32_t function = 0;
  /// The function was found running: its call was not seen, and it began some time before `start`.
  bool inferred = false;
  pt::Address return_address = 0;  ///< 0 if unknown.
  pt::Tsc start = 0;
};

/// Frames open and close in strict nesting, and their times never decrease.
class ActivationListener {
 public:
  virtual ~ActivationListener() = default;
  virtual void on_open(const Activation& frame, std::size_t depth) = 0;
  virtual void on_close(const Activation& frame, std::size_t depth, pt::Tsc end, store::CallEnd closure) = 0;
};

/// One thread's calls. Returns are matched to return addresses rather than counted, so long jumps,
/// exceptions, tail calls and switches of stacks do not make it drift.
class CallStack {
 public:
  /// A deeper stack is cut as at a gap.
  static constexpr std::size_t max_depth = std::size_t{1} << 18U;

  explicit CallStack(ActivationListener& listener) : listener_{&listener} {}

  void apply(const Move& move, pt::Tsc tsc);
  /// At a gap or the end of the trace: closes every frame at the last time known.
  void cut(pt::Tsc tsc);

  [[nodiscard]] std::span<const Activation> frames() const { return frames_; }
  /// The latest time it was given.
  [[nodiscard]] pt::Tsc now() const { return now_; }

 private:
  void return_to(const Move& move);
  void jump(const Move& move);
  void replace_top(std::uint32_t function, bool inferred);
  void resume(Landing landing);
  [[nodiscard]] bool unwind_to(std::uint32_t function);
  [[nodiscard]] bool runs(std::uint32_t function) const {
    return !frames_.empty() && frames_.back().function == function;
  }
  void open(std::uint32_t function, bool inferred, pt::Address return_address);
  void close(store::CallEnd closure);

  ActivationListener* listener_;
  std::vector<Activation> frames_;
  pt::Tsc now_ = 0;
};

}  // namespace hodo::trace
