// The part of the decoder that reads packets, and turns each into a goal, an event or a change of state.

#include <algorithm>
#include <utility>

#include "pt/decoder.hpp"

namespace hodo::pt {
namespace {

/// Packets that only describe the processor's state, as in a PSB+ or between a FUP and its TIP.
bool is_status(const Packet& packet) {
  return packet.is_timing() || packet.type == PacketType::mode_exec || packet.type == PacketType::pip ||
         packet.type == PacketType::vmcs || packet.type == PacketType::mnt;
}

/// Whether tracing is about to be turned on, which shows a FUP just before to be spurious (BDM70, APL12).
bool enable_follows(PacketReader ahead) {
  constexpr int reach = 16;
  for (int count = 0; count < reach; ++count) {
    const Packet packet = ahead.next_after_padding();
    if (!is_status(packet) && packet.type != PacketType::mode_tsx && packet.type != PacketType::psbend) {
      return packet.type == PacketType::tip_pge;
    }
  }
  return false;
}

/// The address in the PSB+ whose PSB was just read, or 0 if tracing is off.
Address address_in_psb_group(PacketReader ahead) {
  for (;;) {
    const Packet packet = ahead.next_after_padding();
    if (packet.type == PacketType::fup) return enable_follows(ahead) ? 0 : packet.address(0);
    if (!is_status(packet) && packet.type != PacketType::mode_tsx) return 0;
  }
}

FlowEvent::Kind side_event_kind(PacketType type) {
  switch (type) {
    case PacketType::ptw: return FlowEvent::Kind::ptwrite;
    case PacketType::mwait: return FlowEvent::Kind::mwait;
    case PacketType::pwre: return FlowEvent::Kind::power_entry;
    case PacketType::exstop: return FlowEvent::Kind::execution_stop;
    case PacketType::pwrx: return FlowEvent::Kind::power_exit;
    default: return FlowEvent::Kind::control_flow;
  }
}

}  // namespace

void Decoder::read_packet() {
  const std::size_t before = reader_.position();
  const Packet packet = reader_.next_after_padding();
  packet_position_ = reader_.position() - packet.size;
  idle_branches_ = 0;
  if (before > end_ || (packet_position_ < end_ && reader_.position() > end_)) {
    // A damaged packet has run into the PSB that ends the segment.
    packet_position_ = std::min(packet_position_, end_ - 1);
    on_bad_packet();
  } else if (packet.is_timing()) {
    on_timing(packet);
    return;
  } else if (awaiting_ != Awaiting::nothing && breaks_sequence(packet)) {
    open_gap(GapCause::mismatch);
    reader_.seek(packet_position_);
  } else {
    dispatch(packet);
  }
  after_cyc_ = false;
}

bool Decoder::breaks_sequence(const Packet& packet) const {
  switch (packet.type) {
    case PacketType::tnt_8:
    case PacketType::tnt_64:
    case PacketType::fup:
    case PacketType::psb:
    case PacketType::stop: return true;
    case PacketType::tip_pge:
    case PacketType::tip_pgd: return awaiting_ == Awaiting::deferred_tip;
    default: return false;
  }
}

void Decoder::dispatch(const Packet& packet) {
  switch (packet.type) {
    case PacketType::tnt_8:
    case PacketType::tnt_64:
    case PacketType::tip:
    case PacketType::tip_pge:
    case PacketType::tip_pgd: return on_branch_packet(packet);
    case PacketType::fup: return on_fup(packet);
    case PacketType::psb: return on_psb();
    case PacketType::ovf: return on_overflow();
    case PacketType::mode_exec:
      on_mode_exec(packet);
      // With event tracing, a change of the interrupt flag comes as a MODE.Exec and a FUP.
      if (state_ == State::tracing && PacketReader{reader_}.next_after_padding().type == PacketType::fup) {
        fup_is_bound_ = true;
      }
      return;
    case PacketType::mode_tsx: return on_mode_tsx(packet);
    case PacketType::pip:
    case PacketType::vmcs: return on_status(packet);
    case PacketType::stop:
      if (state_ == State::tracing) set_state(State::disabled);
      clock_.lose_crystal();
      in_transaction_ = false;
      batch_over_ = true;
      return;
    case PacketType::ptw:
    case PacketType::mwait:
    case PacketType::pwre:
    case PacketType::exstop:
    case PacketType::pwrx:
    case PacketType::cfe: return on_side_event(packet);
    case PacketType::bep:
      if (packet.detail != 0) fup_is_bound_ = true;
      return;
    case PacketType::bad: return on_bad_packet();
    case PacketType::end: done_ = batch_over_ = true; return;
    default: return;
  }
}

bool Decoder::skip_erratum(const Packet& packet) {
  const Bytes bytes = reader_.bytes();
  // SKD007: an OVF took the place of all but the first byte of a CYC.
  if (packet.type == PacketType::cyc && packet.size == 2 && config_.errata.overflow_cuts_cyc &&
      PacketReader{bytes, packet_position_ + 1}.next().type == PacketType::ovf) {
    reader_.seek(packet_position_ + 1);
    return true;
  }
  // SKZ84: a corrupt TMA, and a stray byte after it.
  if (packet.type == PacketType::tma && packet.detail != 0 && config_.errata.corrupt_tma) {
    reader_.seek(std::min(reader_.position() + 1, bytes.size()));
    return true;
  }
  return false;
}

void Decoder::on_timing(const Packet& packet) {
  if (skip_erratum(packet)) return;
  clock_.advance(packet, after_cyc_, reader_);
  after_cyc_ = packet.type == PacketType::cyc;
  if (packet.type == PacketType::cbr) {
    cbr_payload_ = static_cast<std::uint16_t>(packet.payload);
    if (state_ != State::in_gap && awaiting_ == Awaiting::nothing && !in_psb_group_) report_core_ratio(ip_);
  } else if (clock_.now() != 0 && packet.type != PacketType::tma) {
    clock_ahead_ = true;
    walked_at_tick_ = walked_;
  }
}

void Decoder::on_branch_packet(const Packet& packet) {
  if (awaiting_ != Awaiting::async_target) {
    // The FUP that these were waiting for has not come.
    if (!bound_events_.empty()) release_bound_events(false);
    fup_is_bound_ = aborting_ = false;
  }
  if (packet.type == PacketType::tip) {
    on_tip(packet);
  } else if (packet.type == PacketType::tip_pge) {
    on_enable(packet);
  } else if (packet.type == PacketType::tip_pgd) {
    on_disable(packet);
  } else {
    on_tnt(packet);
  }
  paged_ = false;
}

void Decoder::on_tnt(const Packet& packet) {
  if (packet.type == PacketType::tnt_64) defers_tips_ = true;
  if (!walks_code()) return;
  if (state_ == State::tracing) bits_ = packet.payload;
  if (state_ == State::disabled) open_gap(GapCause::mismatch);
}

void Decoder::on_tip(const Packet& packet) {
  const Address target = state_ == State::overflowed ? take_address_after_overflow(packet) : take_address(packet);
  if (awaiting_ == Awaiting::async_target) return take_async_branch(target, false);
  if (!walks_code()) {
    if (target != 0) pass(target);
    return;
  }
  if (state_ == State::tracing) {
    if (awaiting_ == Awaiting::deferred_tip) defers_tips_ = true;
    awaiting_ = Awaiting::nothing;
    goal_ = Goal{Goal::Kind::target};
    tip_ = target;
    return;
  }
  if (state_ == State::disabled) open_gap(GapCause::mismatch);
  // After an overflow, SKD010 may drop the FUP that should say where tracing resumes.
  const bool may_resume = state_ == State::overflowed || config_.resume_at_targets;
  if (target != 0 && may_resume && !defers_tips_) begin_trace(target);
}

void Decoder::on_enable(const Packet& packet) {
  const Address target = state_ == State::overflowed ? take_address_after_overflow(packet) : take_address(packet);
  awaiting_ = Awaiting::nothing;
  if (target == 0) return;
  returns_.resume_at(target);
  begin_trace(target);
}

void Decoder::on_disable(const Packet& packet) {
  const Address target = take_address(packet);
  if (awaiting_ == Awaiting::async_target) {
    if (!at_vm_entry()) return take_async_branch(target, true);
    awaiting_ = Awaiting::nothing;
  }
  if (state_ == State::tracing && walks_code()) {
    goal_ = Goal{target == 0 && !paged_ ? Goal::Kind::disable_unpaged : Goal::Kind::disable, no_bits, target};
    return;
  }
  // In a gap this says no more than its address; after an overflow it is spurious (APL11).
  if (target != 0 && (state_ == State::in_gap || state_ == State::tracing)) {
    ip_ = target;
    emit({.flags = flag::branch | flag::trace_begin | flag::trace_end, .to = target});
  } else if (state_ == State::in_gap) {
    return;
  }
  set_state(State::disabled);
}

/// SKD022: a VM entry that turns tracing off has a FUP, as if it had been interrupted.
bool Decoder::at_vm_entry() {
  if (!config_.errata.fup_at_vm_entry || !walks_code() || aborting_) return false;
  const Path& path = cache_->find(ip_, {Goal::Kind::disable});
  return path.instructions == 1 && (path.runs.front().flags & flag::vm_entry) != 0;
}

void Decoder::on_fup(const Packet& packet) {
  const Address address = state_ == State::overflowed ? take_address_after_overflow(packet) : take_address(packet);
  const bool bound = std::exchange(fup_is_bound_, false);
  if (address == 0) return release_bound_events(false);

  if (state_ == State::tracing && config_.branches) {
    arrival_ = bound ? Arrival::bound_events : Arrival::async_branch;
    if (walks_code()) {
      goal_ = Goal{Goal::Kind::reach, no_bits, address};
    } else {
      pass(address);
      arrive();
    }
  } else if (bound || state_ == State::disabled || !config_.branches) {
    ip_ = address;
    release_bound_events(true);
  } else if (state_ == State::in_gap || !enable_follows(reader_)) {
    resume_at_fup(address);
  }
}

void Decoder::resume_at_fup(Address address) {
  // After an overflow the FUP stands alone. In another gap it is that of an interrupt, whose target is taken next;
  // but where it names missing code, that is reported instead, as perf does.
  const bool interrupted = state_ == State::in_gap && (!config_.resume_at_targets || code_->region_at(address));
  begin_trace(address);
  if (!interrupted) return;
  arrival_ = Arrival::async_branch;
  arrive();
}

void Decoder::on_psb() {
  const Address address = address_in_psb_group(reader_);
  reader_.seek(packet_position_);
  if (state_ == State::tracing && walks_code() && address != 0) {
    goal_ = Goal{Goal::Kind::reach, no_bits, address};
    arrival_ = Arrival::psb;
  } else {
    read_psb_group();
  }
}

/// Reads from a PSB to its PSBEND, after which the state of the flow depends on nothing earlier.
void Decoder::read_psb_group() {
  const std::size_t position = reader_.position();
  release_bound_events(false);
  reader_.seek(position + psb_size);
  const Address address = address_in_psb_group(reader_);
  last_ip_ = 0;
  returns_.clear();
  fup_is_bound_ = aborting_ = defers_tips_ = after_cyc_ = false;

  in_psb_group_ = true;
  for (bool more = true; more;) {
    const Packet packet = reader_.next_after_padding();
    packet_position_ = reader_.position() - packet.size;
    if (packet.is_timing()) {
      on_timing(packet);
      continue;
    }
    after_cyc_ = false;
    if (packet.type == PacketType::fup) {
      last_ip_ = packet.address(0);
    } else if (packet.type == PacketType::mode_exec) {
      on_mode_exec(packet);
    } else if (packet.type == PacketType::mode_tsx) {
      in_transaction_ = (packet.payload & 1) != 0;
    } else if (packet.type == PacketType::pip) {
      in_guest_ = packet.detail != 0;
    } else if (!is_status(packet)) {
      // An overflow can take the place of the PSBEND.
      if (packet.type != PacketType::psbend) reader_.seek(packet_position_);
      more = false;
    }
  }
  in_psb_group_ = paged_ = false;

  packet_position_ = position;
  report_psb(address, *last_ip_);
  if (position >= end_) {
    done_ = true;
  } else if (config_.detail == Detail::psb_addresses) {
    skip_to_psb();
  }
}

void Decoder::on_overflow() {
  open_gap(GapCause::overflow);
  set_state(State::overflowed);
}

void Decoder::on_bad_packet() {
  open_gap(GapCause::bad_packet);
  clock_.lose_crystal();
  reader_.seek(packet_position_ + 1);
  skip_to_psb();
}

void Decoder::skip_to_psb() {
  const Bytes bytes = reader_.bytes();
  const Bytes own = bytes.first(std::min(bytes.size(), end_ + psb_size));
  reader_.seek(std::min(find_psb(own, reader_.position()), end_));
}

void Decoder::on_mode_exec(const Packet& packet) {
  next_mode_ = (packet.payload & 1) != 0 ? Mode::bits_64 : (packet.payload & 2) != 0 ? Mode::bits_32 : Mode::bits_16;
}

void Decoder::on_mode_tsx(const Packet& packet) {
  const bool inside = (packet.payload & 1) != 0;
  const bool aborts = (packet.payload & 2) != 0;
  if (state_ == State::tracing && !aborts) {
    bound_events_.push_back({.kind = FlowEvent::Kind::transaction, .flags = inside ? flag::in_tx : std::uint16_t{0}});
    fup_is_bound_ = true;
    if (bound_events_.size() >= max_bound_events) release_bound_events(false);
    return;
  }
  if (state_ == State::in_gap) fup_is_bound_ = !aborts;
  aborting_ = aborts && (state_ == State::tracing || state_ == State::in_gap);
  in_transaction_ = inside;
}

void Decoder::on_status(const Packet& packet) {
  if (packet.type == PacketType::pip) {
    in_guest_ = packet.detail != 0;
    paged_ = true;
  }
  append({.kind = packet.type == PacketType::pip ? FlowEvent::Kind::paging : FlowEvent::Kind::vmcs,
          .from = ip_,
          .payload = packet.payload | packet.detail});
}

void Decoder::on_side_event(const Packet& packet) {
  const bool after_mwait = !bound_events_.empty() && bound_events_.front().kind == FlowEvent::Kind::mwait;
  const bool has_own_fup = packet.detail != 0;
  // An MWAIT shares the FUP of the EXSTOP that follows, and a CFE without a FUP shares the interrupt's.
  const bool waits = has_own_fup || packet.type == PacketType::mwait ||
                     (packet.type == PacketType::pwre && after_mwait) ||
                     (packet.type == PacketType::cfe && state_ == State::tracing);
  if (has_own_fup || packet.type == PacketType::mwait) fup_is_bound_ = true;
  if (state_ == State::in_gap) return;

  bound_events_.push_back({.kind = side_event_kind(packet.type), .payload = packet.payload});
  if (waits && bound_events_.size() < max_bound_events) return;
  release_bound_events(false);
  if (after_mwait) fup_is_bound_ = false;
}

/// 0 if the packet has no address, or one that is compressed against an address that was lost.
Address Decoder::take_address(const Packet& packet) {
  if (packet.compression() == IpCompression::suppressed) return 0;
  const bool whole = packet.compression() == IpCompression::signed_48 || packet.compression() == IpCompression::full;
  if (!last_ip_ && !whole) return 0;
  last_ip_ = packet.address(last_ip_.value_or(0));
  return *last_ip_;
}

/// perf takes an overflow to leave the last address alone, and libipt to reset it. They differ only if the next
/// address is compressed, and then only one reading is likely to be mapped.
Address Decoder::take_address_after_overflow(const Packet& packet) {
  const Address kept = take_address(packet);
  const Address reset = packet.address(0);
  if (kept == reset || reset == 0 || (kept != 0 && code_->region_at(kept)) || !code_->region_at(reset)) return kept;
  last_ip_ = reset;
  return reset;
}

}  // namespace hodo::pt
