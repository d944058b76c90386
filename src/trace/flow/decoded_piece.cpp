#include "trace/flow/decoded_piece.hpp"

#include <algorithm>

#include "trace/flow/leg_maker.hpp"

namespace hodo::trace {

SegmentDecoder::SegmentDecoder(const Schedule& input, const Wanted& wanted, std::uint32_t queue,
                               const pt::Segment& segment)
    : input_{input},
      wanted_{wanted},
      queue_{queue},
      decoder_{input.trace().config, segment},
      first_cycles_{decoder_.cycles()},
      now_{decoder_.tsc()},
      last_tick_{now_},
      running_{input.code_on(queue, now_)},
      in_transaction_{decoder_.in_transaction()} {}

void SegmentDecoder::prepare(WorkerCode& code) const {
  if (code.paths) return;
  // The paths have their limit three times (for their blocks, themselves and what pieces still hold), and slack.
  // Beside a graph they have little to do.
  code.paths =
      std::make_unique<pt::PathCache>(input_.trace().config, wanted_.memory_for_code / (wanted_.legs ? 12 : 4));
  if (!wanted_.legs) return;
  if (wanted_.functions != nullptr) code.functions = std::make_unique<FunctionCache>(*wanted_.functions);
  code.graph =
      std::make_unique<pt::BlockGraph>(input_.trace().config, code.functions.get(), wanted_.memory_for_code * 3 / 4);
}

void SegmentDecoder::fill(DecodedPiece& piece, WorkerCode& code) {
  prepare(code);
  piece.paths.clear();
  piece.steps.clear();
  piece.legs.clear();
  piece.marks.clear();
  piece.starts_in_transaction = in_transaction_;
  const auto outlining = code.graph ? std::optional{pt::Outlining{*code.graph, piece.legs}} : std::nullopt;
  static_assert(sizeof(pt::Leg) == sizeof(pt::Step));
  // Untouched room costs nothing, and growing step by step would leave copies behind.
  const std::size_t room = wanted_.bytes_a_piece / sizeof(pt::Step) + pt::Counts::max_blocks;
  if (wanted_.legs) static_cast<void>(piece.legs.room_for(room));
  while (!done() &&
         piece.end().step * sizeof(pt::Step) + piece.marks.size() * sizeof(FlowMark) < wanted_.bytes_a_piece) {
    if (now_ >= running_.until) running_ = input_.code_on(queue_, now_);
    decoder_.pause_at(next_pause());
    const std::size_t first = piece.end().step;
    add_batch(outlining ? decoder_.next(*code.paths, *running_.code, &*outlining)
                        : decoder_.next(*code.paths, *running_.code, nullptr, &piece.steps),
              first, code.functions.get(), piece);
    if (!wanted_.legs && (piece.paths.empty() || piece.paths.back() != code.paths->paths()))
      piece.paths.push_back(code.paths->paths());
  }
}

pt::Tsc SegmentDecoder::next_pause() const {
  if (wanted_.ticks) return decoder_.tsc() + 1;
  const auto next = std::ranges::upper_bound(wanted_.pauses, decoder_.tsc());
  return next != wanted_.pauses.end() ? std::min(*next, running_.until) : running_.until;
}

void SegmentDecoder::add_batch(const pt::Batch& batch, std::size_t first, FunctionCache* functions,
                               DecodedPiece& piece) {
  if (wanted_.legs) {
    for (const pt::Step& step : batch.steps) add_legs(step, *running_.code, functions, piece.legs);
    if (wanted_.switches.switch_to != 0) mark_switches_in_legs(first, *functions, piece);
  } else if (wanted_.switches.switch_to != 0) {
    mark_switches(first, piece);
  }
  now_ = std::max(now_, decoder_.tsc());
  if (wanted_.ticks && decoder_.tsc() != last_tick_) mark_tick(piece);

  if (!batch.steps.empty() && input_.timed()) {
    const pt::Step& step = batch.steps.back();
    if (input_.is_kernel(step.path->runs.back().last) && step.to != 0 && !input_.is_kernel(step.to)) {
      now_ = std::max(now_, decoder_.estimated_tsc());
      const FlowPosition last_run{piece.end().step - 1,
                                  wanted_.legs ? 0 : static_cast<std::uint32_t>(step.path->runs.size() - 1)};
      piece.marks.push_back({last_run, FlowMark::Kind::user_entry, in_transaction_, {.estimated_tsc = now_}});
    }
  }
  in_transaction_ = decoder_.in_transaction();
  for (const pt::FlowEvent& event : batch.events) {
    now_ = std::max(now_, time_of_event(input_, event));
    piece.marks.push_back({piece.end(), FlowMark::Kind::event, in_transaction_, event});
  }
  if (decoder_.address() == 0) piece.marks.push_back({piece.end(), FlowMark::Kind::stop, in_transaction_});
}

void SegmentDecoder::mark_switches(std::size_t first_step, DecodedPiece& piece) const {
  for (auto index = static_cast<std::uint32_t>(first_step); index < piece.steps.size(); ++index) {
    const pt::Step& step = piece.steps.all()[index];
    if (!input_.is_kernel(step.path->start)) continue;
    std::uint32_t next_run = 0;
    for (const pt::Run& run : step.path->runs) {
      const FlowPosition after =
          ++next_run == step.path->runs.size() ? FlowPosition{index + 1} : FlowPosition{index, next_run};
      const pt::Address target = step.target(run);
      if (target == wanted_.switches.switch_to && run.flags != 0 &&
          (run.flags & (pt::flag::conditional | pt::flag::interrupt)) == 0) {
        piece.marks.push_back({after, FlowMark::Kind::switch_made, in_transaction_});
      } else if (target == wanted_.switches.announce && (run.flags & pt::flag::call) != 0) {
        piece.marks.push_back({after, FlowMark::Kind::switch_announced, in_transaction_});
      }
    }
  }
}

void SegmentDecoder::mark_switches_in_legs(std::size_t first_leg, FunctionCache& functions, DecodedPiece& piece) const {
  const std::uint32_t switch_to = functions.landing_at(*running_.code, wanted_.switches.switch_to).function;
  const std::uint32_t announce = functions.landing_at(*running_.code, wanted_.switches.announce).function;
  for (auto index = static_cast<std::uint32_t>(first_leg); index < piece.legs.size(); ++index) {
    const pt::Move move = piece.legs.all()[index].move();
    if (!move.landing.at_entry || move.kind == pt::Move::Kind::none) continue;
    if (move.landing.function == switch_to) {
      piece.marks.push_back({{index + 1}, FlowMark::Kind::switch_made, in_transaction_});
    } else if (move.landing.function == announce && move.kind == pt::Move::Kind::call) {
      piece.marks.push_back({{index + 1}, FlowMark::Kind::switch_announced, in_transaction_});
    }
  }
}

/// The decoder shows a new time only once it has walked on to the instruction that the next packet is about.
void SegmentDecoder::mark_tick(DecodedPiece& piece) {
  last_tick_ = decoder_.tsc();
  FlowPosition position = piece.end();
  for (std::uint64_t late = decoder_.instructions_since_tsc(); late > 0 && position.step > 0;) {
    late -= std::min<std::uint64_t>(late, piece.steps.all()[--position.step].path->instructions);
  }
  const auto later = std::partition_point(piece.marks.begin(), piece.marks.end(),
                                          [&](auto& mark) { return mark.position <= position; });
  piece.marks.insert(later, {position, FlowMark::Kind::tick, in_transaction_, {.tsc = last_tick_}});
}

}  // namespace hodo::trace
