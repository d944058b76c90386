#include "trace/summary/profile_writer.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace hodo::trace {
namespace {

bool is_jump(Move::Kind kind) { return kind == Move::Kind::direct_jump || kind == Move::Kind::indirect_jump; }

/// Moves at one time, in which a call and its return cancel out. The slot below `bottom` holds no call.
class MoveCanceller {
 public:
  explicit MoveCanceller(Move* bottom) : bottom_{bottom}, end_{bottom} {}

  void call(const Move& move) { *end_++ = move; }
  /// Returns whether it has cancelled a call.
  bool cancel(pt::Address return_address) {
    const bool matches = end_[-1].kind == Move::Kind::call && end_[-1].address == return_address;
    if (matches) --end_;
    return matches;
  }
  void add(const Move& move) {
    if (move.kind == Move::Kind::ret && cancel(move.address)) return;
    if (is_jump(move.kind) && move.landing.at_entry && end_[-1].kind == Move::Kind::call) {
      end_[-1].landing = move.landing;
    } else {
      *end_++ = move;
    }
  }
  /// Hands over what is left.
  std::span<const Move> take() { return {bottom_, std::exchange(end_, bottom_)}; }

 private:
  Move* bottom_;
  Move* end_;
};

}  // namespace

void ProfileWriter::add_steps(std::span<const pt::Step> steps, std::uint64_t generation, const pt::CodeSource& code,
                              Slice& slice) {
  if (std::exchange(generation_, generation) != generation) settle();
  pending_.resize(std::max(pending_.size(), steps.size() * (pt::Path::max_runs + 1) + 1));
  MoveCanceller pending{pending_.data() + 1};
  pt::Tsc tsc = steps.front().tsc;
  const auto flush = [&] {
    for (const Move& move : pending.take()) slice.moves.push_back({move, tsc});
  };

  for (const pt::Step& step : steps) {
    if (step.tsc != tsc) [[unlikely]] {
      flush();
      tsc = step.tsc;
    }
    const std::uint32_t id = step.path->id;
    if (id >= effects_.size() || effects_[id].executions == 0) [[unlikely]] {
      study(*step.path, code);
    }
    Effect& effect = effects_[id];
    ++effect.executions;
    for (const Move& move : std::span{moves_}.subspan(effect.first_move, effect.move_count)) pending.add(move);

    if (effect.last_move == Move::Kind::none) continue;
    if (effect.last_move == Move::Kind::ret) {
      if (!pending.cancel(step.to)) pending.add({Move::Kind::ret, landings_.at(code, step.to), step.to});
      continue;
    }
    const Landing landing = landings_.at(code, step.to);
    if (effect.last_move == Move::Kind::call) {
      ++counts_of(landing.function).calls;
      pending.call({Move::Kind::call, landing, effect.return_address});
    } else if (landing.function != effect.last_function) {
      FunctionCounts& counts = counts_of(landing.function);
      counts.calls += landing.at_entry ? 1 : 0;
      counts.tail_calls += landing.at_entry ? 1 : 0;
      pending.add({effect.last_move, landing});
    }
  }
  flush();
  // The stack learns of the time even where no move is left.
  if (slice.moves.empty() || slice.moves.back().tsc != tsc) slice.moves.push_back({{}, tsc});
}

void ProfileWriter::add_event(const pt::FlowEvent& event, const pt::CodeSource& code, Slice& slice) {
  Move move = Move::of(event);
  if (move.kind != Move::Kind::none && move.kind != Move::Kind::gap) {
    move.landing = landings_.at(code, Move::target_of(event));
  }
  if (move.kind == Move::Kind::call) ++counts_of(move.landing.function).calls;
  if (is_jump(move.kind)) move.landing.at_entry = false;
  // The time of an overflow may already be that of its end, and nothing is known of what came between.
  slice.moves.push_back({move, move.kind == Move::Kind::gap ? 0 : event.tsc});
}

void ProfileWriter::add_loss(Slice& slice) { slice.moves.push_back({{Move::Kind::gap}, 0}); }

void ProfileWriter::settle() {
  for (const Share& share : shares_) {
    const std::uint64_t executions = effects_[share.path].executions;
    FunctionCounts& counts = counts_of(share.function);
    counts.instructions += executions * share.instructions;
    counts.calls += executions * share.calls;
    counts.tail_calls += executions * share.tail_calls;
  }
  for (const PathBranches& branches : path_branches_) {
    const std::uint64_t executions = effects_[branches.path].executions;
    branch_counts_.taken_branches += executions * branches.taken_branches;
    branch_counts_.calls += executions * branches.calls;
    branch_counts_.returns += executions * branches.returns;
  }
  effects_.clear();
  moves_.clear();
  shares_.clear();
  path_branches_.clear();
}

void ProfileWriter::study(const pt::Path& path, const pt::CodeSource& code) {
  if (path.id >= effects_.size()) effects_.resize(path.id + std::size_t{1});
  Effect& effect = effects_[path.id];
  path_branches_.push_back({path.id, path.taken_branches, path.calls, path.returns});

  std::array<Move, pt::Path::max_runs + 2> room;
  MoveCanceller moves{room.data() + 1};
  const bool ends_in_trace = path.ending == pt::Ending::near_target || path.ending == pt::Ending::far_target ||
                             path.ending == pt::Ending::compressed_return;
  for (const pt::Run& run : path.runs) {
    study_run(path, run, code);
    const bool is_last = &run == &path.runs.back();
    const std::uint32_t function = landings_.at(code, run.last).function;
    if (is_last && ends_in_trace) {
      const Move move = Move::of(run, ~pt::Address{0});
      effect.last_move = move.kind;
      effect.last_function = function;
      effect.return_address = move.address;
      break;
    }
    const pt::Address target = is_last ? path.exit : (&run + 1)->start;
    Move move = Move::of(run, target);
    if (move.kind == Move::Kind::none) continue;
    if (move.kind != Move::Kind::untraced_return) move.landing = landings_.at(code, target);
    if (is_jump(move.kind) && move.landing.function == function) continue;
    const bool is_tail_call = is_jump(move.kind) && move.landing.at_entry;
    if (is_tail_call) ++share_of(path, move.landing.function).tail_calls;
    if (is_tail_call || move.kind == Move::Kind::call) ++share_of(path, move.landing.function).calls;
    moves.add(move);
  }
  const auto left = moves.take();
  effect.first_move = static_cast<std::uint32_t>(moves_.size());
  effect.move_count = static_cast<std::uint16_t>(left.size());
  moves_.insert(moves_.end(), left.begin(), left.end());
}

void ProfileWriter::study_run(const pt::Path& path, const pt::Run& run, const pt::CodeSource& code) {
  const std::uint32_t function = landings_.at(code, run.start).function;
  if (function == landings_.at(code, run.last).function) {
    share_of(path, function).instructions += run.instructions;
    return;
  }
  pt::Address address = run.start;
  for (const std::uint8_t size : std::span{run.sizes, run.instructions}) {
    ++share_of(path, landings_.at(code, address).function).instructions;
    address += size;
  }
}

ProfileWriter::Share& ProfileWriter::share_of(const pt::Path& path, std::uint32_t function) {
  if (shares_.empty() || shares_.back().path != path.id || shares_.back().function != function) {
    shares_.push_back({path.id, function});
  }
  return shares_.back();
}

FunctionCounts& ProfileWriter::counts_of(std::uint32_t function) {
  if (function >= function_counts_.size()) [[unlikely]] {
    function_counts_.resize(function + std::size_t{1});
  }
  return function_counts_[function];
}

}  // namespace hodo::trace
