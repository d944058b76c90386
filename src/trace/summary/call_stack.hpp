#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/core/arithmetic.hpp"
#include "pt/leg.hpp"
#include "store/sinks.hpp"

namespace hodo::trace {

using pt::Landing;
using pt::Move;

struct alignas(32) Activation {
  std::uint32_t function = 0;
  /// The function was found running: its call was not seen, and it began some time before `start`.
  bool inferred = false;
  bool selected = true;            ///< For the listener to set.
  pt::Address return_address = 0;  ///< 0 if unknown.
  pt::Tsc start = 0;
};

/// One thread's calls. Returns are matched to return addresses rather than counted, so long jumps,
/// exceptions, tail calls and switches of stacks do not make it drift.
///
/// The listener gets `on_open(frame, depth)` and `on_close(frame, end, store::CallEnd)` in strict nesting, with times
/// that never decrease.
template <class Listener>
class CallStack {
 public:
  /// A deeper stack is cut as at a gap.
  static constexpr std::size_t max_depth = std::size_t{1} << 18U;

  explicit CallStack(Listener& listener) : listener_{&listener} {}

  void apply(const Move& move, pt::Tsc tsc) {
    now_ = std::max(now_, tsc);
    switch (move.kind) {
      case Move::Kind::none: return;
      case Move::Kind::call:
        if (depth_ == max_depth) cut(0);
        return open(move.landing.function, false, move.address);
      case Move::Kind::ret: return return_to(move);
      case Move::Kind::untraced_return:
        if (depth_ != 0) close(store::CallEnd::returned);
        return;
      case Move::Kind::direct_jump:
      case Move::Kind::indirect_jump: return jump(move);
      case Move::Kind::resume: return resume(move.landing);
      case Move::Kind::gap: return cut(0);
    }
  }

  /// Does what `apply` would for the leading legs that make no move, a call, a tail call or a matched return, but keeps
  /// its state in registers: a trace has one every few dozen instructions. They go to `tally` and not to the listener.
  /// Their times count from `origin`, and it stops before the stack is deeper than `deepest`. Returns how many it took.
  template <class Tally>
  std::size_t apply_regular(std::span<const pt::Leg> legs, pt::Tsc origin, std::size_t deepest, const Tally tally) {
    if (depth_ == 0 || depth_ > deepest) return 0;
    Activation* const bottom = frames_.data();
    const Activation* const highest = &frames_[std::min(frames_.size(), deepest) - 1];
    Activation* top = bottom + depth_ - 1;
    pt::Tsc now = now_ + origin;
    const pt::Leg* leg = legs.data();
    for (const pt::Leg* const end = leg + legs.size(); leg != end; ++leg) {
      __builtin_prefetch(reinterpret_cast<const std::byte*>(leg) + 4096);  // They may be in another CPU's cache.
      const Move move = leg->move();
      const Activation& frame = *top;
      if (leg->function != frame.function) break;
      const auto run = [&] {
        const pt::Tsc before = std::exchange(now, std::max(now, leg->tsc));
        tally.run(frame, leg->counts, now - before);
      };
      if (move.kind == Move::Kind::ret) {
        if (top == bottom || frame.return_address != move.address) break;
        run();
        tally.close(frame, now - origin);
        --top;
      } else if (move.kind == Move::Kind::call) {
        if (top == highest) break;
        run();
        *++top = {move.landing.function, false, true, move.address, now - origin};
        tally.call(move.landing.function);
      } else if (move.is_jump() && move.landing.at_entry && frame.function != move.landing.function) {
        run();
        tally.close(frame, now - origin);
        *top = {move.landing.function, false, true, frame.return_address, now - origin};
        tally.tail_call(move.landing.function);
      } else if (move.kind == Move::Kind::none) {
        run();
      } else {
        break;
      }
    }
    depth_ = static_cast<std::size_t>(top - bottom) + 1;
    now_ = now - origin;
    return static_cast<std::size_t>(leg - legs.data());
  }

  /// At a gap or the end of the trace: closes every frame at the last time known.
  void cut(pt::Tsc tsc) {
    now_ = std::max(now_, tsc);
    while (depth_ != 0) close(store::CallEnd::cut);
  }

  [[nodiscard]] std::span<const Activation> frames() const { return {frames_.data(), depth_}; }
  /// The latest time it was given.
  [[nodiscard]] pt::Tsc now() const { return now_; }

 private:
  /// How many frames one return or jump may skip. It bounds the work for each that matches no frame.
  static constexpr std::size_t max_skipped_frames = 4096;

  void return_to(const Move& move) {
    if (unwind_to([&](const Activation& frame) { return frame.return_address == move.address; })) {
      close(store::CallEnd::returned);
      if (depth_ == 0) open(move.landing.function, true, 0);
      return;
    }
    // The call was not seen, or the return address was changed, as in a retpoline or a switch of stacks.
    const bool call_was_seen = depth_ != 0 && top().return_address != 0;
    // A coroutine runs inside the call that switched to it, and ends when control returns from that call.
    if (call_was_seen && depth_ < max_depth && switches_stack(move.landing))
      return open(move.landing.function, true, 0);
    if (depth_ != 0) close(call_was_seen ? store::CallEnd::skipped : store::CallEnd::returned);
    if (runs(move.landing.function) || unwind_into(move.landing)) return;
    if (call_was_seen) {
      replace_top(move.landing.function, true);
    } else {
      open(move.landing.function, true, 0);
    }
  }

  void jump(const Move& move) {
    if (runs(move.landing.function)) return;
    // Only a long jump or an exception goes from afar into the middle of a function that is waiting.
    if (move.kind == Move::Kind::indirect_jump && unwind_into(move.landing)) return;
    replace_top(move.landing.function, !move.landing.at_entry);
  }

  /// At a function's entry this is a signal handler or a callback from untraced code.
  void resume(Landing landing) {
    if (runs(landing.function) || unwind_into(landing)) return;
    if (landing.at_entry && depth_ < max_depth) {
      open(landing.function, true, 0);
    } else {
      replace_top(landing.function, true);
    }
  }

  /// Of a return that matches no call. A retpoline makes one from a call of its own, and a long jump makes one into a
  /// function that is waiting.
  [[nodiscard]] bool switches_stack(Landing landing) const {
    const auto callers = frames().first(depth_ - 1);
    if (!callers.empty() && callers.back().function == top().function) return false;
    const auto searched = callers.last(std::min(callers.size(), max_skipped_frames));
    return landing.at_entry || std::ranges::find(searched, landing.function, &Activation::function) == searched.end();
  }

  /// Skips the frames above the newest that matches, if there is one.
  template <class Matches>
  [[nodiscard]] bool unwind_to(Matches matches) {
    for (std::size_t depth = depth_; depth > less_by(depth_, max_skipped_frames); --depth) {
      if (!matches(frames_[depth - 1])) continue;
      while (depth_ > depth) close(store::CallEnd::skipped);
      return true;
    }
    return false;
  }
  [[nodiscard]] bool unwind_into(Landing landing) {
    return !landing.at_entry && unwind_to([&](const Activation& frame) { return frame.function == landing.function; });
  }

  /// Unless `inferred`, this is a tail call. Either way the new function will return where the old one would have.
  void replace_top(std::uint32_t function, bool inferred) {
    pt::Address return_address = 0;
    if (depth_ != 0) {
      return_address = top().return_address;
      close(inferred ? store::CallEnd::skipped : store::CallEnd::returned);
    }
    open(function, inferred, return_address);
  }

  [[nodiscard]] const Activation& top() const { return frames_[depth_ - 1]; }
  [[nodiscard]] bool runs(std::uint32_t function) const { return depth_ != 0 && top().function == function; }

  void open(std::uint32_t function, bool inferred, pt::Address return_address) {
    if (depth_ == frames_.size()) frames_.emplace_back();
    const std::size_t depth = depth_++;
    listener_->on_open(frames_[depth] = {function, inferred, true, return_address, now_}, depth);
  }
  void close(store::CallEnd closure) { listener_->on_close(frames_[--depth_], now_, closure); }

  Listener* listener_;
  std::vector<Activation> frames_;  ///< As many as there have ever been.
  std::size_t depth_ = 0;
  pt::Tsc now_ = 0;
};

}  // namespace hodo::trace
