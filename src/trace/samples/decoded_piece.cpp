#include "trace/samples/decoded_piece.hpp"

#include <algorithm>

namespace hodo::trace {
namespace {

/// About 30 MB of them.
constexpr std::uint64_t max_cached_paths = 120'000;

FlowPosition end_of(const DecodedPiece& piece) { return {static_cast<std::uint32_t>(piece.steps.size())}; }

}  // namespace

SegmentDecoder::SegmentDecoder(const TraceInput& input, const Wanted& wanted, std::uint32_t queue,
                               const pt::Segment& segment)
    : input_{input},
      wanted_{wanted},
      queue_{queue},
      decoder_{input.trace().config, segment},
      first_cycles_{decoder_.cycles()},
      now_{decoder_.tsc()},
      last_tick_{now_},
      running_{input.running(queue, now_)},
      in_transaction_{decoder_.in_transaction()} {}

void SegmentDecoder::fill(DecodedPiece& piece, std::shared_ptr<pt::PathCache>& cache) {
  // A cache that forgot would leave other pieces' steps dangling, so a full one is left to them instead.
  if (!cache || cache->paths_built() > max_cached_paths) {
    cache = std::make_shared<pt::PathCache>(input_.trace().config, SIZE_MAX);
  }
  piece.paths = cache;
  piece.steps.clear();
  piece.marks.clear();
  piece.starts_in_transaction = in_transaction_;
  while (!done() &&
         piece.steps.size() * sizeof(pt::Step) + piece.marks.size() * sizeof(FlowMark) < wanted_.bytes_a_piece) {
    if (now_ >= running_.until) running_ = input_.running(queue_, now_);
    decoder_.pause_at(wanted_.ticks ? decoder_.tsc() + 1 : running_.until);
    add_batch(decoder_.next(*cache, *running_.code), piece);
  }
}

void SegmentDecoder::add_batch(const pt::Batch& batch, DecodedPiece& piece) {
  const std::size_t first_step = piece.steps.size();
  piece.steps.insert(piece.steps.end(), batch.steps.begin(), batch.steps.end());
  now_ = std::max(now_, decoder_.tsc());
  if (wanted_.switches.switch_to != 0) mark_switches(first_step, piece);
  if (wanted_.ticks && decoder_.tsc() != last_tick_) mark_tick(piece);

  if (!batch.steps.empty() && input_.timed()) {
    const pt::Step& step = batch.steps.back();
    if (input_.is_kernel(step.path->runs.back().last) && step.to != 0 && !input_.is_kernel(step.to)) {
      now_ = std::max(now_, decoder_.estimated_tsc());
      const FlowPosition last_run{end_of(piece).step - 1, static_cast<std::uint32_t>(step.path->runs.size() - 1)};
      piece.marks.push_back({last_run, FlowMark::Kind::user_entry, in_transaction_, {.estimated_tsc = now_}});
    }
  }
  in_transaction_ = decoder_.in_transaction();
  for (const pt::FlowEvent& event : batch.events) {
    now_ = std::max(now_, time_of_event(input_, event));
    piece.marks.push_back({end_of(piece), FlowMark::Kind::event, in_transaction_, event});
  }
  if (decoder_.address() == 0) piece.marks.push_back({end_of(piece), FlowMark::Kind::stop, in_transaction_});
}

void SegmentDecoder::mark_switches(std::size_t first_step, DecodedPiece& piece) const {
  for (auto index = static_cast<std::uint32_t>(first_step); index < piece.steps.size(); ++index) {
    const pt::Step& step = piece.steps[index];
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

/// The decoder shows a new time only once it has walked on to the instruction that the next packet is about.
void SegmentDecoder::mark_tick(DecodedPiece& piece) {
  last_tick_ = decoder_.tsc();
  FlowPosition position = end_of(piece);
  for (std::uint64_t late = decoder_.instructions_since_tsc(); late > 0 && position.step > 0;) {
    late -= std::min<std::uint64_t>(late, piece.steps[--position.step].path->instructions);
  }
  const auto later = std::partition_point(piece.marks.begin(), piece.marks.end(),
                                          [&](auto& mark) { return mark.position <= position; });
  piece.marks.insert(later, {position, FlowMark::Kind::tick, in_transaction_, {.tsc = last_tick_}});
}

}  // namespace hodo::trace
