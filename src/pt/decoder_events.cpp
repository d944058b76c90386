// The decoder's changes of state, and the events that report them.

#include "pt/decoder.hpp"

namespace hodo::pt {

std::string_view describe(GapCause cause) {
  switch (cause) {
    case GapCause::bad_packet: return "Bad packet";
    case GapCause::missing_code: return "Failed to get instruction";
    case GapCause::mismatch: return "Trace doesn't match instruction";
    case GapCause::overflow: return "Overflow packet";
    case GapCause::lost_data: return "Lost trace data";
    case GapCause::endless_loop: return "Never-ending loop";
    case GapCause::broken_ptwrite: return "Broken emulated ptwrite";
    case GapCause::none: break;
  }
  return {};
}

/// Execution has reached the address in a FUP.
void Decoder::arrive() {
  if (arrival_ == Arrival::psb) return read_psb_group();
  release_bound_events(true);
  if (arrival_ == Arrival::bound_events) return apply_mode();
  awaiting_ = Awaiting::async_target;
  interrupted_guest_ = in_guest_;
}

/// The code is not walked, and a packet has named `address`.
void Decoder::pass(Address address) {
  ip_ = address;
  set_state(State::tracing);
  apply_mode();
  emit({.kind = FlowEvent::Kind::position, .exact_address = true, .from = address});
}

void Decoder::begin_trace(Address address) {
  ip_ = address;
  set_state(State::tracing);
  apply_mode();
  emit({.flags = flag::branch | flag::trace_begin, .to = address});
  if (!walks_code()) pass(address);
}

void Decoder::take_async_branch(Address target, bool ends_trace) {
  std::uint16_t flags = flag::branch;
  if (aborting_) {
    flags |= flag::tx_abort;
  } else {
    flags |= flag::async;
    if (target != 0) flags |= flag::call | (interrupted_guest_ && !in_guest_ ? flag::vm_exit : flag::interrupt);
  }
  if (ends_trace) flags |= flag::trace_end;

  FlowEvent event{
      .kind = FlowEvent::Kind::transaction, .exact_address = true, .flags = flags, .from = ip_, .to = target};
  if (aborting_) emit(event);
  event.kind = FlowEvent::Kind::branch;
  emit(event);

  awaiting_ = Awaiting::nothing;
  aborting_ = false;
  if (target != 0) ip_ = target;
  apply_mode();
  if (ends_trace) {
    set_state(State::disabled);
  } else if (target == 0) {
    open_gap(GapCause::mismatch);
  } else if (!walks_code()) {
    pass(target);
  }
}

/// `address` is where tracing goes on, or 0; `stated` is the FUP's address even if that was spurious.
void Decoder::report_psb(Address address, Address stated) {
  const bool ends_gap = state_ == State::in_gap;
  set_state(address != 0 ? State::tracing : State::disabled);
  ip_ = stated;
  apply_mode();
  adopt_time();

  const Address from = ends_gap ? 0 : stated;
  const std::size_t index = events_.size();
  append({.kind = FlowEvent::Kind::psb, .exact_address = address != 0, .from = from, .to = ends_gap ? stated : 0});
  report_core_ratio(from);
  if (const Tsc tsc = clock_.last_tsc_packet(); tsc != 0) {
    for (std::size_t i = index; i < events_.size(); ++i) events_[i].tsc = tsc;
  }
  if (address != 0 && config_.detail != Detail::instructions) pass(address);
}

void Decoder::set_state(State state) {
  state_ = state;
  clock_.set_tracing(state == State::tracing);
}

void Decoder::apply_mode() {
  if (mode_ == next_mode_) return;
  mode_ = next_mode_;
  append({.kind = FlowEvent::Kind::mode, .from = ip_, .payload = static_cast<std::uint64_t>(mode_)});
}

void Decoder::release_bound_events(bool exact_address) {
  for (FlowEvent& event : bound_events_) {
    if (event.kind == FlowEvent::Kind::transaction) in_transaction_ = event.flags != 0;
    event.from = ip_;
    event.exact_address = exact_address;
    emit(event);
  }
  bound_events_.clear();
}

/// Whatever was pending may belong to the instructions that are lost, so none of it is used after the gap.
void Decoder::open_gap(GapCause cause) {
  // With instructions lost, those that were counted say nothing of the time.
  if (cause == GapCause::overflow) walked_at_tick_ = walked_;
  adopt_time();
  append({.kind = FlowEvent::Kind::gap, .cause = cause, .from = ip_});
  set_state(State::in_gap);
  awaiting_ = Awaiting::nothing;
  goal_.reset();
  bits_ = no_bits;
  returns_.clear();
  bound_events_.clear();
  fup_is_bound_ = aborting_ = in_transaction_ = false;
  // The targets that follow are most likely in the same missing code: wait for one from afar.
  if (cause == GapCause::missing_code && config_.resume_at_targets) last_ip_.reset();
  if (cause == GapCause::overflow) ip_ = 0;
}

void Decoder::report_core_ratio(Address from) {
  if (clock_.core_ratio() == reported_ratio_) return;
  reported_ratio_ = clock_.core_ratio();
  adopt_time();
  append({.kind = FlowEvent::Kind::core_ratio, .from = from, .payload = cbr_payload_});
}

/// Reports an event that happened at the clock's latest time.
void Decoder::emit(const FlowEvent& event) {
  adopt_time();
  report_core_ratio(event.from);
  append(event);
}

void Decoder::append(FlowEvent event) {
  event.offset = stream_offset_ + packet_position_;
  event.tsc = tsc_;
  event.estimated_tsc = estimated_tsc();
  event.cycles = cycles_;
  events_.push_back(event);
  batch_over_ = true;
}

}  // namespace hodo::pt
