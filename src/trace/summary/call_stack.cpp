#include "trace/summary/call_stack.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"

namespace hodo::trace {
namespace {

/// How many frames one return or jump may skip. It bounds the work for each that matches no frame.
constexpr std::size_t max_skipped_frames = 4096;

template <class Matches>
std::size_t depth_of_newest(std::span<const Activation> frames, Matches matches) {
  const std::size_t lowest = less_by(frames.size(), max_skipped_frames);
  for (std::size_t depth = frames.size(); depth > lowest; --depth) {
    if (matches(frames[depth - 1])) return depth;
  }
  return 0;
}

}  // namespace

Move Move::of(const pt::Run& run, pt::Address target) {
  const bool leaves_trace = (run.flags & pt::flag::trace_end) != 0 || target == 0;
  if (run.flags == 0) return {};
  if ((run.flags & pt::flag::ret) != 0)
    return {.kind = leaves_trace ? Kind::untraced_return : Kind::ret, .address = target};
  if (leaves_trace) return {};
  // A call to the next instruction only reads the instruction pointer.
  if ((run.flags & pt::flag::call) != 0 && (target != run.end() || run.transfer != pt::Transfer::direct)) {
    return {.kind = Kind::call, .address = run.end()};
  }
  const bool direct = run.transfer == pt::Transfer::direct || run.transfer == pt::Transfer::conditional;
  return {.kind = direct ? Kind::direct_jump : Kind::indirect_jump};
}

Move Move::of(const pt::FlowEvent& event) {
  if (event.kind == pt::FlowEvent::Kind::gap && event.cause != pt::GapCause::broken_ptwrite) return {.kind = Kind::gap};
  if (event.kind == pt::FlowEvent::Kind::psb) return {.kind = event.exact_address ? Kind::resume : Kind::none};
  if (event.kind != pt::FlowEvent::Kind::branch || (event.flags & pt::flag::trace_end) != 0 || event.to == 0) return {};
  if ((event.flags & pt::flag::trace_begin) != 0) return {.kind = Kind::resume};
  if ((event.flags & pt::flag::tx_abort) != 0) return {.kind = Kind::indirect_jump};
  return {.kind = Kind::call, .address = event.from};
}

void CallStack::apply(const Move& move, pt::Tsc tsc) {
  now_ = std::max(now_, tsc);
  switch (move.kind) {
    case Move::Kind::none: return;
    case Move::Kind::call:
      if (frames_.size() == max_depth) cut(tsc);
      return open(move.landing.function, false, move.address);
    case Move::Kind::ret: return return_to(move);
    case Move::Kind::untraced_return:
      if (!frames_.empty()) close(store::CallEnd::returned);
      return;
    case Move::Kind::direct_jump:
    case Move::Kind::indirect_jump: return jump(move);
    case Move::Kind::resume: return resume(move.landing);
    case Move::Kind::gap: return cut(tsc);
  }
}

void CallStack::cut(pt::Tsc tsc) {
  now_ = std::max(now_, tsc);
  while (!frames_.empty()) close(store::CallEnd::cut);
}

void CallStack::return_to(const Move& move) {
  const std::size_t depth =
      depth_of_newest(frames_, [&](const Activation& frame) { return frame.return_address == move.address; });
  if (depth != 0) {
    while (frames_.size() > depth) close(store::CallEnd::skipped);
    close(store::CallEnd::returned);
    if (frames_.empty()) open(move.landing.function, true, 0);
    return;
  }
  // The call was not seen, or the return address was changed, as in a retpoline or a switch of stacks.
  const bool call_was_seen = !frames_.empty() && frames_.back().return_address != 0;
  if (!frames_.empty()) close(call_was_seen ? store::CallEnd::skipped : store::CallEnd::returned);
  if (runs(move.landing.function) || (!move.landing.at_entry && unwind_to(move.landing.function))) return;
  if (call_was_seen) {
    replace_top(move.landing.function, true);
  } else {
    open(move.landing.function, true, 0);
  }
}

void CallStack::jump(const Move& move) {
  const Landing& landing = move.landing;
  if (runs(landing.function)) return;
  // Only a long jump or an exception goes from afar into the middle of a function that is waiting.
  if (move.kind == Move::Kind::indirect_jump && !landing.at_entry && unwind_to(landing.function)) return;
  replace_top(landing.function, !landing.at_entry);
}

/// At a function's entry this is a signal handler or a callback from untraced code.
void CallStack::resume(Landing landing) {
  if (runs(landing.function) || (!landing.at_entry && unwind_to(landing.function))) return;
  if (landing.at_entry && frames_.size() < max_depth) {
    open(landing.function, true, 0);
  } else {
    replace_top(landing.function, true);
  }
}

bool CallStack::unwind_to(std::uint32_t function) {
  const std::size_t depth =
      depth_of_newest(frames_, [&](const Activation& frame) { return frame.function == function; });
  while (depth != 0 && frames_.size() > depth) close(store::CallEnd::skipped);
  return depth != 0;
}

/// Unless `inferred`, this is a tail call. Either way the new function will return where the old one would have.
void CallStack::replace_top(std::uint32_t function, bool inferred) {
  pt::Address return_address = 0;
  if (!frames_.empty()) {
    return_address = frames_.back().return_address;
    close(inferred ? store::CallEnd::skipped : store::CallEnd::returned);
  }
  open(function, inferred, return_address);
}

void CallStack::open(std::uint32_t function, bool inferred, pt::Address return_address) {
  frames_.push_back({function, inferred, return_address, now_});
  listener_->on_open(frames_.back(), frames_.size() - 1);
}

void CallStack::close(store::CallEnd closure) {
  listener_->on_close(frames_.back(), frames_.size() - 1, now_, closure);
  frames_.pop_back();
}

}  // namespace hodo::trace
