// The part of the decoder that walks the code. A packet sets a goal; the cache gives the path to it.

#include "pt/decoder.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace hodo::pt {
namespace {

constexpr std::size_t steps_per_batch = 512;
/// One turn of the decoder takes at most two steps.
constexpr std::size_t step_capacity = steps_per_batch + 2;
constexpr std::size_t longest_ip_packet = 9;
constexpr unsigned bits_per_goal = 6;
constexpr std::uint64_t max_idle_branches = 100'000;

/// How to take the target from a TIP without branching on its compression.
struct TipForm {
  std::uint64_t kept = 0;   ///< The bits that come from the last address.
  std::uint8_t size = 0;    ///< 0 unless the byte starts a TIP that has an address.
  std::uint8_t extend = 0;  ///< How many high bits copy the sign.
  Goal::Kind goal = Goal::Kind::bits;
};

constexpr std::array<TipForm, 256> tip_forms = [] {
  std::array<TipForm, 256> forms{};
  forms.fill({~std::uint64_t{0}});
  forms[0x2d] = {~std::uint64_t{0} << 16, 3, 0};
  forms[0x4d] = {~std::uint64_t{0} << 32, 5, 0};
  forms[0x6d] = {0, 7, 16};
  forms[0x8d] = {~std::uint64_t{0} << 48, 7, 0};
  forms[0xcd] = {0, 9, 0};
  for (TipForm& form : forms) form.goal = form.size != 0 ? Goal::Kind::target : Goal::Kind::bits;
  return forms;
}();

/// By first byte; `no_bits` unless it is a short TNT.
constexpr std::array<std::uint8_t, 256> short_tnt_bits = [] {
  std::array<std::uint8_t, 256> bits{};
  for (unsigned byte = 0; byte < bits.size(); ++byte) {
    bits[byte] = byte % 2 == 0 && byte != 0 ? static_cast<std::uint8_t>(byte / 2) : no_bits;
  }
  return bits;
}();

unsigned bit_count(std::uint64_t bits) { return static_cast<unsigned>(std::bit_width(bits)) - 1; }
unsigned bits_beyond_goal(std::uint64_t bits) { return bit_count(bits) - std::min(bit_count(bits), bits_per_goal); }

}  // namespace

Decoder::Decoder(const Config& config, const Segment& segment)
    : config_{config},
      reader_{join_pieces(segment, joined_)},
      end_{segment.end},
      stream_offset_{segment.stream_offset},
      steps_(step_capacity),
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

Batch Decoder::next(PathCache& cache, const CodeSource& code) {
  cache_ = &cache;
  code_ = &code;
  cache.trim();
  cache.select(code, mode_);
  step_count_ = 0;
  events_.clear();
  batch_over_ = done_;

  while (!batch_over_ && step_count_ < steps_per_batch) {
    if (goal_ || (bits_ != no_bits && awaiting_ == Awaiting::nothing)) {
      walk();
      continue;
    }
    if (is_routine()) run_inner_loop();
    if (bits_ == no_bits || awaiting_ != Awaiting::nothing) read_packet();
  }
  return {std::span{steps_}.first(step_count_), events_};
}

bool Decoder::is_routine() const {
  return state_ == State::tracing && awaiting_ == Awaiting::nothing && !clock_ahead_ && !fup_is_bound_ && !aborting_ &&
         bound_events_.empty() && next_mode_ == mode_ && !reader_.in_block() && last_ip_ && walks_code();
}

/// Nearly all of a trace is short TNTs and the TIPs of near branches. This takes a TNT and the TIP after it in one
/// lookup. It stops, with no effect, at anything else, and leaves that to `walk` and `read_packet`.
void Decoder::run_inner_loop() {
  const Bytes bytes = reader_.bytes();
  if (bytes.size() <= longest_ip_packet) return;
  const std::byte* const first = bytes.data() + reader_.position();
  const std::byte* const safe_end = bytes.data() + std::min(end_, bytes.size() - longest_ip_packet);
  const Step* const steps_end = steps_.data() + steps_per_batch;
  PathCache& cache = *cache_;
  const Tsc tsc = tsc_;
  const std::uint64_t cycles = cycles_;

  const std::byte* at = first;
  Step* step = steps_.data() + step_count_;
  Address ip = ip_;
  Address last_ip = *last_ip_;
  ReturnStack::Top top = returns_.top;
  std::uint64_t walked = walked_;
  unsigned bits = no_bits;
  while (at < safe_end && step < steps_end) {
    // Which of the two packets are there is unpredictable, so it is settled by masks and not by branches.
    const auto byte = std::to_integer<unsigned>(*at);
    const unsigned fresh_bits = bits == no_bits ? short_tnt_bits[byte] : bits;
    at += fresh_bits != bits ? 1 : 0;
    bits = fresh_bits;
    const TipForm& tip = tip_forms[std::to_integer<unsigned>(*at)];
    const Goal goal{tip.goal, static_cast<std::uint8_t>(bits)};
    if (goal.code() == Goal{}.code()) [[unlikely]] {
      if (byte != 0) break;
      ++at;
      continue;
    }
    const Path& path = cache.find(ip, goal);
    if (path.ending <= Ending::near_target) [[likely]] {
      const auto sent = static_cast<std::int64_t>(load<std::uint64_t>(at + 1) << tip.extend) >> tip.extend;
      last_ip = (last_ip & tip.kept) | (static_cast<Address>(sent) & ~tip.kept);
      ip = tip.size != 0 ? last_ip : path.exit;
      at += tip.size;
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
  if (at == first) return;

  reader_.seek(static_cast<std::size_t>(at - bytes.data()));
  packet_position_ = reader_.position() - 1;
  if (const auto count = static_cast<std::size_t>(step - steps_.data()); count != step_count_ || bits != no_bits) {
    step_count_ = count;
    after_cyc_ = paged_ = false;
    idle_branches_ = 0;
  }
  ip_ = ip;
  last_ip_ = last_ip;
  returns_.top = top;
  walked_ = walked;
  bits_ = bits;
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
