#include "trace/flow/leg_maker.hpp"

namespace hodo::trace {

void add_legs(const pt::Step& step, const pt::CodeSource& code, FunctionCache* functions, pt::LegList& legs) {
  if (functions == nullptr) return legs.push_back({step.tsc, 0, pt::Counts::of(*step.path), 0, 0});
  const auto function_at = [&](pt::Address address) { return functions->landing_at(code, address).function; };
  for (const pt::Run& run : step.path->runs) {
    const std::uint32_t function = function_at(run.last);
    std::size_t body = run.instructions - 1U;
    // Execution can run off the end of one function into the next.
    for (pt::Address address = run.start; body != 0 && function_at(address) != function; --body) {
      legs.push_back({step.tsc, 0, {1, 0, 0, 0}, function_at(address), 0});
      address += run.sizes[run.instructions - 1U - body];
    }
    pt::Move move = pt::Move::of(run, step.target(run));
    if (move.kind != pt::Move::Kind::none && move.kind != pt::Move::Kind::untraced_return) {
      move.landing = functions->landing_at(code, step.target(run));
    }
    if (move.is_jump() && move.landing.function == function) move = {};
    pt::Counts counts = pt::Counts::of(run.flags, run.transfer);
    counts += {body, 0, 0, 0};
    legs.push_back({step.tsc, move.address, counts, function, pt::Leg::pack(move.landing, move.kind)});
  }
}

}  // namespace hodo::trace
