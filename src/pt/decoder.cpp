// The part of the decoder that walks the code. A packet sets a goal; the cache gives the path to it.

#include "pt/decoder.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/core/arithmetic.hpp"
#include "pt/packet_forms.hpp"

namespace hodo::pt {
namespace {

constexpr std::size_t least_window = 8;
constexpr unsigned bits_per_goal = 6;
constexpr std::uint64_t max_idle_branches = 100'000;

unsigned bit_count(std::uint64_t bits) { return static_cast<unsigned>(std::bit_width(bits)) - 1; }
unsigned bits_beyond_goal(std::uint64_t bits) { return bit_count(bits) - std::min(bit_count(bits), bits_per_goal); }

}  // namespace

Decoder::Decoder(const Config& config, const Segment& segment)
    : config_{config},
      reader_{join_pieces(segment, joined_)},
      end_{segment.end},
      stream_offset_{segment.stream_offset},
      room_{std::make_unique_for_overwrite<Room>()},
      clock_{config.timing, segment.reference} {
  if (segment.continues) {
    warm_up(segment.begin);
    return;
  }
  const Bytes bytes = reader_.bytes();
  reader_.seek(std::min(find_psb(bytes), end_));
  const Bytes skipped = bytes.first(reader_.position());
  if (as_text(skipped).find_first_not_of('\0') != std::string_view::npos) bytes_before_sync_ = skipped.size();
}

/// Recovers the little state that outlasts a PSB, by reading the packets before it.
void Decoder::warm_up(std::size_t begin) {
  while (reader_.position() < begin) {
    if (const std::uint64_t cycles = reader_.skip_branches(begin, after_cyc_)) clock_.take_cyc(cycles);
    if (reader_.position() >= begin) break;
    const Packet packet = reader_.next_after_padding();
    packet_position_ = reader_.position() - packet.size;
    if (packet.type == PacketType::bad || packet.type == PacketType::end) break;
    if (packet.is_timing() && !skip_erratum(packet)) clock_.advance(packet, after_cyc_, reader_);
    if (packet.type == PacketType::stop) clock_.lose_crystal();
    if (packet.type == PacketType::mode_exec) on_mode_exec(packet);
    after_cyc_ = packet.type == PacketType::cyc;
  }
  reader_.seek(begin);
  read_psb_group();
}

Batch Decoder::next(PathCache& cache, const CodeSource& code, const Outlining* outlining, FilledList<Step>* kept) {
  cache_ = &cache;
  code_ = &code;
  cache.trim();
  cache.select(code, mode_);
  if (outlining != nullptr) outlining->graph.select(code, mode_);
  const std::uint64_t walked_before = walked_;
  steps_ = kept != nullptr ? kept->room_for(room_->steps.size()) : room_->steps.data();
  step_count_ = 0;
  events_.clear();
  batch_over_ = done_;

  while (!batch_over_ && step_count_ < steps_per_batch) {
    if (is_walking()) {
      walk();
      continue;
    }
    if (is_routine()) {
      if (outlining != nullptr && walked_ != walked_before) break;
      const bool times_are_rare = outlining == nullptr && !clock_.counts_cycles();
      if ((times_are_rare ? follow_until_timing() : follow_branch_packets(outlining)) || is_walking()) continue;
    }
    read_packet();
  }
  if (kept != nullptr) kept->extend_to(steps_ + step_count_);
  return {{steps_, step_count_}, events_};
}

bool Decoder::is_routine() const {
  // Reading ahead is wasted on one who pauses at every CYC.
  constexpr Tsc least_time_to_pause = 64;
  const bool pauses_at_once =
      pause_at_ <= clock_.now() || (pause_at_ - clock_.now() < least_time_to_pause && clock_.counts_cycles());
  return state_ == State::tracing && awaiting_ == Awaiting::nothing && (!clock_ahead_ || walked_at_tick_ == walked_) &&
         !fup_is_bound_ && !aborting_ && bound_events_.empty() && next_mode_ == mode_ && !reader_.in_block() &&
         last_ip_ && walks_code() && !pauses_at_once;
}

/// Nearly all of a trace is short TNTs, the TIPs of near branches, and timing. This reads many of them ahead and then
/// follows the code through them. It stops at anything else, and leaves that to `walk` and `read_packet`.
bool Decoder::follow_branch_packets(const Outlining* outlining) {
  const auto room =
      std::span{room_->packets}.subspan(1, std::min(window_, outlining != nullptr ? window_ : max_packets_for_paths));
  const ReadingState start{reader_.position(), *last_ip_, after_cyc_, clock_ahead_, clock_};
  ReadingState state = start;
  const std::size_t read = read_branch_packets(reader_.bytes(), end_, pause_at_, state, room);
  if (state.position == start.position) return false;
  const auto is_before_pause = [&](const BranchPacket& packet) { return packet.tsc < pause_at_; };
  const std::span<const BranchPacket> packets{room.begin(),
                                              std::ranges::partition_point(room.first(read), is_before_pause)};
  room_->packets[0].tsc = tsc_;
  const Followed followed = outlining != nullptr ? outlining->graph.follow({room_->packets.data(), 1 + packets.size()},
                                                                           ip_, returns_, outlining->legs)
                                                 : follow_paths(packets);

  const bool is_whole = followed.packets == read && followed.rest == no_bits && !followed.target_is_left;
  if (!is_whole) {
    state = start;
    read_branch_packets(reader_.bytes(), end_, pause_at_, state, room.first(followed.packets));
  }
  // What is read and not followed is read again, so the window shrinks where that is common.
  window_ = std::clamp(2 * (is_whole ? window_ : followed.packets), least_window, BlockGraph::max_packets);

  reader_.seek(state.position);
  last_ip_ = state.last_ip;
  after_cyc_ = state.after_cyc;
  clock_ = state.clock;
  if (followed.last_tick != nullptr) {
    tsc_ = followed.last_tick->tsc;
    cycles_ = followed.last_tick->cycles;
    walked_at_tsc_ = walked_at_tick_ = walked_ + followed.instructions_at_tick;
  }
  walked_ += followed.instructions;
  clock_ahead_ = state.ticked;
  if (clock_ahead_) walked_at_tick_ = walked_;
  if (followed.packets == 0) return false;

  const BranchPacket& last = packets[followed.packets - 1];
  packet_position_ = state.position - last.size;
  paged_ = false;
  idle_branches_ = 0;
  ip_ = followed.ip;
  bits_ = followed.rest;
  if (followed.target_is_left) {
    goal_ = Goal{Goal::Kind::target};
    tip_ = last.target;
  }
  return is_whole && read == room.size();
}

/// Takes a TNT and the TIP after it in one lookup, unless the clock ticked between them.
Followed Decoder::follow_paths(std::span<const BranchPacket> packets) {
  // A tick after the last packet ends the loop, at no cost to the others.
  room_->packets[1 + packets.size()] = {0, 0, 0, no_bits, 0, true};
  PathCache& cache = *cache_;
  const BranchPacket* next = packets.data();
  const BranchPacket* const end = next + packets.size();
  Step* step = steps_ + step_count_;
  Tsc tsc = tsc_;
  std::uint64_t cycles = cycles_;
  Address ip = ip_;
  ReturnStack::Top top = returns_.top;
  std::uint64_t walked = 0;
  unsigned bits = no_bits;
  Followed followed;
  for (;;) {
    const bool is_fresh = bits == no_bits;
    if ((static_cast<unsigned>(is_fresh) & static_cast<unsigned>(next->ticked)) != 0) {
      if (next == end) break;
      const Path& lead = cache.find(ip, {Goal::Kind::decision});
      if (lead.ending != Ending::reached) break;
      returns_.apply(lead, top);
      ip = lead.exit;
      *step = {&lead, ip, tsc, cycles};
      step += lead.instructions != 0 ? 1 : 0;
      followed.last_tick = next;
      followed.instructions_at_tick = walked;
      walked += lead.instructions;
      tsc = next->tsc;
      cycles = next->cycles;
    }
    // Which of the two packets are there is unpredictable, so it is settled by masks and not by branches.
    const unsigned fresh_bits = is_fresh ? next->bits : bits;
    next += fresh_bits != bits ? 1 : 0;
    bits = fresh_bits;
    const unsigned has_target = static_cast<unsigned>(next->bits == no_bits) &
                                (static_cast<unsigned>(!next->ticked) | static_cast<unsigned>(bits == no_bits));
    static_assert(static_cast<unsigned>(Goal::Kind::bits) == 0 && static_cast<unsigned>(Goal::Kind::target) == 1);
    const Path& path = cache.find(ip, {static_cast<Goal::Kind>(has_target), static_cast<std::uint8_t>(bits)});
    if (path.ending <= Ending::near_target && (has_target == 0 || next->target != 0)) [[likely]] {
      // A path that ends at a TIP has no exit.
      ip = path.exit | (next->target & (Address{0} - has_target));
      next += has_target;
      bits = no_bits;
      returns_.apply(path, top);
    } else if (path.ending == Ending::compressed_return && top.depth != 0) {
      ip = returns_.apply(path, top);
      bits = path.rest;
    } else {
      followed.target_is_left = bits == no_bits;
      next += followed.target_is_left ? 1 : 0;
      break;
    }
    walked += path.instructions;
    *step++ = {&path, ip, tsc, cycles};
  }
  step_count_ = static_cast<std::size_t>(step - steps_);
  returns_.top = top;
  followed.packets = static_cast<std::size_t>(next - packets.data());
  followed.rest = static_cast<std::uint8_t>(bits);
  followed.ip = ip;
  followed.instructions = walked;
  return followed;
}

/// `follow_paths` straight from the bytes, for traces with no CYC. The packets are then read while the lookups wait for
/// memory, and cost nothing.
bool Decoder::follow_until_timing() {
  const Bytes bytes = reader_.bytes();
  const std::byte* const first = bytes.data() + reader_.position();
  const std::byte* const safe_end = bytes.data() + std::min(end_, less_by(bytes.size(), PacketForm::reach));
  Step* const first_step = steps_ + step_count_;
  const Step* const steps_end = steps_ + steps_per_batch;
  if (clock_ahead_) return false;
  PathCache& cache = *cache_;
  const std::byte* at = first;
  Step* step = first_step;
  const Tsc tsc = tsc_;
  const std::uint64_t cycles = cycles_;
  Address ip = ip_;
  Address last_ip = *last_ip_;
  ReturnStack::Top top = returns_.top;
  std::uint64_t walked = walked_;
  unsigned bits = no_bits;
  while (at < safe_end && step < steps_end) {
    const unsigned fresh_bits = bits == no_bits ? packet_forms[std::to_integer<std::size_t>(*at)].bits : bits;
    at += fresh_bits != bits ? 1 : 0;
    bits = fresh_bits;
    const PacketForm& form = packet_forms[std::to_integer<std::size_t>(*at)];
    const unsigned has_target = form.is_tip() ? 1 : 0;
    const Goal goal{static_cast<Goal::Kind>(has_target), static_cast<std::uint8_t>(bits)};
    if (goal.code() == Goal{}.code()) [[unlikely]] {
      if (*at != std::byte{0}) break;
      ++at;
      continue;
    }
    const Path& path = cache.find(ip, goal);
    if (path.ending <= Ending::near_target) [[likely]] {
      const Address target = form.address(at, last_ip);
      const Address to = path.exit | (target & (Address{0} - has_target));
      if (to == 0) break;
      ip = to;
      last_ip = target;
      at += form.size & (0U - has_target);
      bits = no_bits;
      returns_.apply(path, top);
    } else if (path.ending == Ending::compressed_return && top.depth != 0) {
      ip = returns_.apply(path, top);
      bits = path.rest;
    } else {
      break;
    }
    walked += path.instructions;
    *step++ = {&path, ip, tsc, cycles};
  }
  reader_.seek(static_cast<std::size_t>(at - bytes.data()));
  if (step == first_step && bits == no_bits) return false;
  packet_position_ = reader_.position() - 1;
  step_count_ += static_cast<std::size_t>(step - first_step);
  after_cyc_ = paged_ = false;
  idle_branches_ = 0;
  ip_ = ip;
  last_ip_ = last_ip;
  returns_.top = top;
  walked_ = walked;
  bits_ = bits;
  return step == steps_end;
}

void Decoder::walk() {
  const Goal goal = next_goal();
  if (goal.kind == Goal::Kind::reach && goal.address == ip_) {
    goal_.reset();
    arrive();
  } else if (!clock_ahead_ || goal.kind == Goal::Kind::reach || catch_up_with_clock(goal)) {
    finish_walk(cache_->find(ip_, goal), goal);
  }
}

Goal Decoder::next_goal() const {
  return goal_ ? *goal_ : Goal{Goal::Kind::bits, static_cast<std::uint8_t>(bits_ >> bits_beyond_goal(bits_))};
}

/// A timing packet dates the packet after it, so the instructions before the one that uses that packet keep the
/// earlier time. Returns whether the walk can go straight on.
bool Decoder::catch_up_with_clock(const Goal& goal) {
  const Goal short_of_it = goal.kind >= Goal::Kind::disable ? Goal{Goal::Kind::before_disable, no_bits, goal.address}
                                                            : Goal{Goal::Kind::decision};
  const Path& lead = cache_->find(ip_, short_of_it);
  if (lead.ending != Ending::reached) {
    finish_walk(lead, short_of_it);
    return false;
  }
  take_step(lead, lead.exit);
  adopt_time();
  return !batch_over_;
}

void Decoder::adopt_time() {
  clock_ahead_ = false;
  tsc_ = clock_.now();
  cycles_ = clock_.cycles();
  walked_at_tsc_ = walked_at_tick_;
  if (tsc_ >= pause_at_) batch_over_ = true;
}

void Decoder::take_step(const Path& path, Address to) {
  if (path.instructions == 0) return;
  returns_.apply(path, returns_.top);
  steps_[step_count_++] = {&path, to, tsc_, cycles_};
  walked_ += path.instructions;
  ip_ = to != 0 ? to : path.runs.back().last;
}

void Decoder::finish_walk(const Path& path, const Goal& goal) {
  if (goal.kind == Goal::Kind::bits) {
    const unsigned later = bits_beyond_goal(bits_);
    bits_ = std::uint64_t{path.rest} << later | (bits_ & ((std::uint64_t{1} << later) - 1));
  }
  switch (path.ending) {
    case Ending::reached: take_step(path, path.exit); return;
    case Ending::near_target:
    case Ending::far_target: take_target(path); return;
    case Ending::compressed_return:
      take_step(path, returns_.newest());
      if (steps_[step_count_ - 1].to == 0) open_gap(GapCause::mismatch);
      return;
    case Ending::disabled: take_disable(path); return;
    case Ending::unfinished:
      take_step(path, path.exit);
      idle_branches_ += path.taken_branches;
      if (idle_branches_ > max_idle_branches) open_gap(GapCause::endless_loop);
      return;
    case Ending::needs_target:
      take_step(path, path.exit);
      awaiting_ = Awaiting::deferred_tip;
      return;
    case Ending::emulated_ptwrite:
      take_step(path, path.exit);
      if (bits_ != no_bits) read_emulated_ptwrite();
      return;
    default: fail_walk(path, goal);
  }
}

void Decoder::take_target(const Path& path) {
  goal_.reset();
  take_step(path, tip_);
  apply_mode();
  if (tip_ == 0) open_gap(GapCause::mismatch);
  if (path.ending == Ending::far_target) batch_over_ = true;
}

void Decoder::take_disable(const Path& path) {
  goal_.reset();
  take_step(path, path.exit);
  const Run& last = path.runs.back();
  if ((last.flags & flag::call) != 0 && last.transfer != Transfer::far) returns_.mark_untraced_call();
  set_state(State::disabled);
  batch_over_ = true;
}

void Decoder::fail_walk(const Path& path, const Goal& goal) {
  // BDM64: the branch just before an abort may have been given a wrong target.
  if (goal.kind == Goal::Kind::reach && aborting_ && config_.errata.wrong_target_before_abort &&
      code_->region_at(goal.address)) {
    ip_ = goal.address;
    return;
  }
  take_step(path, path.exit);
  open_gap(path.ending == Ending::missing_code ? GapCause::missing_code
           : path.ending == Ending::mismatch   ? GapCause::mismatch
                                               : GapCause::endless_loop);
}

/// The value is the next 64 bits, which are then walked as any others.
void Decoder::read_emulated_ptwrite() {
  std::uint64_t value = 0;
  unsigned missing = 64;
  const auto add = [&](std::uint64_t bits) {
    const unsigned count = std::min(bit_count(bits), missing);
    value = value << count | (bits ^ std::bit_floor(bits)) >> (bit_count(bits) - count);
    missing -= count;
  };
  add(bits_);
  for (PacketReader ahead = reader_; missing > 0;) {
    const Packet packet = ahead.next_after_padding();
    switch (packet.type) {
      case PacketType::tnt_8:
      case PacketType::tnt_64: add(packet.payload); break;
      case PacketType::tip:
      case PacketType::tip_pge:
      case PacketType::tip_pgd:
      case PacketType::ovf:
      case PacketType::stop:
      case PacketType::bad:
      case PacketType::end:
        // Only the value is lost, so the walk goes on.
        append({.kind = FlowEvent::Kind::gap, .cause = GapCause::broken_ptwrite, .from = ip_});
        return;
      default: break;
    }
  }
  append({.kind = FlowEvent::Kind::ptwrite, .from = ip_, .payload = value});
}

}  // namespace hodo::pt
