#include "pt/leg.hpp"

#include <algorithm>

namespace hodo::pt {

Counts Counts::of(std::uint16_t flags, Transfer transfer) {
  if (!counts_as_taken(flags, transfer)) return {1, 0, 0, 0};
  return {1, 1, (flags & flag::call) != 0 ? 1U : 0U, (flags & flag::ret) != 0 ? 1U : 0U};
}

/// Every other field is masked out, which leaves the rest room to grow, so two additions sum all four.
Totals sum_of(std::span<const Leg> legs) {
  using Pair = std::uint64_t __attribute__((vector_size(16)));
  constexpr std::uint64_t field = Counts::max_blocks;
  constexpr std::size_t room = 1U << 14U;
  Totals totals;
  while (!legs.empty()) {
    const auto part = legs.first(std::min(legs.size(), room));
    Pair evens{};
    Pair odds{};
    const auto add = [&](Pair words) {
      evens += words & (field << 36U | ((1U << 22U) - 1));
      odds += words >> 22U & (field << 28U | field);
    };
    for (std::size_t index = 1; index < part.size(); index += 2)
      add(Pair{part[index - 1].counts.word_, part[index].counts.word_});
    if (part.size() % 2 != 0) add(Pair{part.back().counts.word_});
    const std::uint64_t even = evens[0] + evens[1];
    const std::uint64_t odd = odds[0] + odds[1];
    totals.instructions += even & ((std::uint64_t{1} << 36U) - 1);
    totals.calls += even >> 36U;
    totals.taken_branches += odd & ((1U << 28U) - 1);
    totals.returns += odd >> 28U;
    legs = legs.subspan(part.size());
  }
  return totals;
}

Move Move::of(const Run& run, Address target) {
  const bool leaves_trace = (run.flags & flag::trace_end) != 0 || target == 0;
  if (run.flags == 0) return {};
  if ((run.flags & flag::ret) != 0)
    return {.kind = leaves_trace ? Kind::untraced_return : Kind::ret, .address = target};
  if (leaves_trace) return {};
  // A call to the next instruction only reads the instruction pointer.
  if ((run.flags & flag::call) != 0 && (target != run.end() || run.transfer != Transfer::direct)) {
    return {.kind = Kind::call, .address = run.end()};
  }
  const bool direct = run.transfer == Transfer::direct || run.transfer == Transfer::conditional;
  return {.kind = direct ? Kind::direct_jump : Kind::indirect_jump};
}

Move Move::of(const FlowEvent& event) {
  if (event.kind == FlowEvent::Kind::gap && event.cause != GapCause::broken_ptwrite) return {.kind = Kind::gap};
  if (event.kind == FlowEvent::Kind::psb) return {.kind = event.exact_address ? Kind::resume : Kind::none};
  if (event.kind != FlowEvent::Kind::branch || (event.flags & flag::trace_end) != 0 || event.to == 0) return {};
  if ((event.flags & flag::trace_begin) != 0) return {.kind = Kind::resume};
  if ((event.flags & flag::tx_abort) != 0) return {.kind = Kind::indirect_jump};
  return {.kind = Kind::call, .address = event.from};
}

}  // namespace hodo::pt
