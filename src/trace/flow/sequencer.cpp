#include "trace/flow/sequencer.hpp"

#include <algorithm>

namespace hodo::trace {

Sequencer::Sequencer(const Schedule& input, TraceWorkers& workers, Order order, bool show_progress)
    : input_{input},
      workers_{workers},
      order_{order},
      losses_{input},
      progress_{"Decoding", workers.tasks().size(), show_progress},
      tracks_(input.queues().size()) {
  for (TraceWorkers::Task& task : workers.tasks()) tracks_[task.queue].tasks.push_back(&task);
  for (std::uint32_t index = 0; index < tracks_.size(); ++index) {
    Track& track = tracks_[index];
    const TraceQueue& queue = input.queues()[index];
    track.lane = {.queue = index, .cpu = queue.cpu};
    const bool follows_records = input.follows_records(queue);
    if (follows_records) tracks_by_cpu_[queue.cpu].push_back(&track);
    if (follows_records && workers.wanted().switches.switch_to != 0) track.switch_state = SwitchState::not_tracing;
    set_thread(track, no_pid, follows_records ? no_tid : queue.tid);
    if (track.tasks.empty()) continue;
    track.lane.tsc = track.tasks.front()->start;
    if (input.timed()) {
      wait_for_turn(track);
    } else {
      timeless_.push_back(&track);
    }
  }
  std::reverse(timeless_.begin(), timeless_.end());
  std::stable_sort(timeless_.begin(), timeless_.end(), [&](const Track* a, const Track* b) {
    return input.queues()[a->lane.queue].due > input.queues()[b->lane.queue].due;
  });
}

void Sequencer::run(FlowListener& listener, replay::SampleOrder* listed) {
  listener_ = &listener;
  const auto side_band = input_.records();
  auto next = side_band.begin();
  if (listed != nullptr) {
    for (auto wave = listed->next_wave(); !wave.empty(); wave = listed->next_wave()) {
      for (const Moment sample : wave) {
        for (; next != side_band.end() && *next < sample; ++next) reach_record(*next);
        reach(sample);
        listener.on_sample(sample);
      }
    }
  }
  for (; next != side_band.end(); ++next) reach_record(*next);
  reach(perfdata::end_of_time);
  // The records that these wait for were lost.
  for (Track& track : tracks_) {
    if (std::exchange(track.switch_state, SwitchState::off) == SwitchState::awaiting_record) wait_for_turn(track);
  }
  run_until(perfdata::end_of_time);
}

void Sequencer::reach(Moment moment) {
  const auto& context_switches = input_.context_switches();
  for (; next_context_switch_ < context_switches.size() && context_switches[next_context_switch_].moment <= moment;
       ++next_context_switch_) {
    run_until(context_switches[next_context_switch_].moment);
    switch_thread(context_switches[next_context_switch_]);
  }
  run_until(moment);
}

void Sequencer::reach_record(Moment moment) {
  reach(moment);
  moment_ = moment;
  if (const auto where = input_.loss_in(moment)) listener_->on_lost_trace(*where);
}

void Sequencer::run_until(Moment moment) {
  for (; !timeless_.empty() && input_.queues()[timeless_.back()->lane.queue].due <= moment; timeless_.pop_back()) {
    take_turn(*timeless_.back(), UINT64_MAX, UINT64_MAX);
  }
  if (waiting_.empty()) return;
  // A damaged trace can state any time, even the last.
  const bool drains = moment == perfdata::end_of_time;
  for (const pt::Tsc limit = input_.tsc_of(moment); !waiting_.empty() && (drains || waiting_.top().tsc < limit);) {
    Track& track = tracks_[waiting_.top().queue];
    waiting_.pop();
    const pt::Tsc turn_limit = waiting_.empty() || waiting_.top().tsc >= limit ? limit : waiting_.top().tsc + 1;
    take_turn(track, turn_limit, order_ == Order::by_thread ? limit : turn_limit);
    if (!track.tasks.empty() && track.switch_state != SwitchState::awaiting_record) wait_for_turn(track);
  }
}

void Sequencer::wait_for_turn(Track& track) { waiting_.push({track.lane.tsc, track.lane.queue}); }

namespace {

/// Moves a lane on to `tsc`. Returns whether that is still within its turn.
bool reach_time(Lane& lane, pt::Tsc tsc, pt::Tsc limit) {
  lane.tsc = std::max(lane.tsc, tsc);
  return lane.tsc < limit || limit == UINT64_MAX;
}

}  // namespace

void Sequencer::take_turn(Track& track, pt::Tsc limit, pt::Tsc flow_limit) {
  announce(track);
  while (track.open || open_piece(track, limit)) {
    const DecodedPiece& piece = *track.tasks.front()->piece;
    for (; track.next_mark < piece.marks.size(); ++track.next_mark) {
      const FlowMark& mark = piece.marks[track.next_mark];
      if (!pass_flow(track, mark.position, flow_limit) || !pass_mark(track, mark, limit)) return;
      track.lane.in_transaction = mark.in_transaction;
      if (track.switch_state != SwitchState::awaiting_record) continue;
      ++track.next_mark;
      return;
    }
    if (!pass_flow(track, piece.end(), flow_limit)) return;
    close_piece(track);
  }
}

void Sequencer::announce(Track& track) {
  track.lane.moment = moment_;
  listener_->on_turn(track.lane);
  // It may have run in what either queue has lost since it was last seen.
  ThreadSeen& seen = threads_[track.lane.thread];
  if (std::max(track.broke_at, tracks_[seen.queue].broke_at) > seen.turn) listener_->on_break();
  seen = {track.lane.queue, ++turns_};
}

bool Sequencer::open_piece(Track& track, pt::Tsc limit) {
  if (track.tasks.empty()) return false;
  TraceWorkers::Task& task = *track.tasks.front();
  const bool first_piece = !task.claimed;
  if (first_piece && task.starts_stream && !reach_time(track.lane, task.start, limit)) return false;
  workers_.advance(task);
  if (first_piece) track.lane.cycle_base -= task.decoder->first_cycles();
  if (first_piece && task.starts_stream) {
    losses_.add_unsynchronized(task.decoder->decoder().bytes_before_sync());
    if (std::exchange(track.started, true) || input_.is_in_windows()) {
      track.broke_at = ++turns_;
      announce(track);
    }
  }
  track.lane.in_transaction = task.piece->starts_in_transaction;
  track.position = {};
  track.next_mark = 0;
  return track.open = true;
}

void Sequencer::close_piece(Track& track) {
  track.open = false;
  TraceWorkers::Task& task = *track.tasks.front();
  if (!task.decoder->done()) return;
  track.lane.cycle_base += task.decoder->decoder().cycles();
  time_resolution_ = std::max(time_resolution_, task.decoder->decoder().time_resolution());
  workers_.release(task);
  track.tasks.pop_front();
  progress_.advance(1);
  if (!track.tasks.empty() && !track.tasks.front()->starts_stream) return;
  listener_->on_stop();
  if (track.switch_state != SwitchState::off) track.switch_state = SwitchState::not_tracing;
}

bool Sequencer::pass_legs(Track& track, FlowPosition end, pt::Tsc limit) {
  std::uint32_t& at = track.position.step;
  auto legs = track.tasks.front()->piece->legs.all().subspan(at, end.step - at);
  if (!reach_time(track.lane, legs.front().tsc, limit)) return false;
  if (track.switch_state == SwitchState::not_tracing) track.switch_state = SwitchState::unknown;
  if (legs.back().tsc >= limit) {
    legs = {legs.begin(),
            std::partition_point(legs.begin() + 1, legs.end(), [&](auto& leg) { return leg.tsc < limit; })};
  }
  listener_->on_legs(legs);
  track.lane.tsc = std::max(track.lane.tsc, legs.back().tsc);
  at += static_cast<std::uint32_t>(legs.size());
  return true;
}

bool Sequencer::pass_flow(Track& track, FlowPosition end, pt::Tsc limit) {
  if (workers_.wanted().legs) {
    while (track.position < end) {
      if (!pass_legs(track, end, limit)) return false;
    }
    return true;
  }
  const std::span<const pt::Step> steps = track.tasks.front()->piece->steps.all();
  for (FlowPosition& at = track.position; at < end;) {
    const pt::Step& step = steps[at.step];
    if (!reach_time(track.lane, step.tsc, limit)) return false;
    if (track.switch_state == SwitchState::not_tracing) track.switch_state = SwitchState::unknown;
    if (at.run != 0 || at.step == end.step) {
      const std::size_t last = at.step == end.step ? end.run : step.path->runs.size();
      listener_->on_runs(step, step.path->runs.subspan(at.run, last - at.run));
      at = at.step == end.step ? end : FlowPosition{at.step + 1};
      continue;
    }
    auto whole = steps.subspan(at.step, end.step - at.step);
    if (whole.back().tsc >= limit) {
      whole = {whole.begin(),
               std::partition_point(whole.begin() + 1, whole.end(), [&](auto& s) { return s.tsc < limit; })};
    }
    listener_->on_steps(whole);
    track.lane.tsc = std::max(track.lane.tsc, whole.back().tsc);
    at.step += static_cast<std::uint32_t>(whole.size());
  }
  return true;
}

bool Sequencer::pass_mark(Track& track, const FlowMark& mark, pt::Tsc limit) {
  const pt::FlowEvent& event = mark.event;
  const bool follows = track.switch_state != SwitchState::off;
  switch (mark.kind) {
    case FlowMark::Kind::tick: listener_->on_tick(event.tsc); break;
    case FlowMark::Kind::stop: listener_->on_stop(); break;
    case FlowMark::Kind::user_entry: return reach_time(track.lane, event.estimated_tsc, limit);
    case FlowMark::Kind::switch_announced:
      if (track.switch_state == SwitchState::unknown) track.switch_state = SwitchState::tracing;
      break;
    case FlowMark::Kind::switch_made:
      if (follows) pass_switch(track);
      break;
    case FlowMark::Kind::event:
      if (event.kind == pt::FlowEvent::Kind::gap) {
        pass_gap(track, event);
        break;
      }
      if (!reach_time(track.lane, time_of_event(input_, event), limit)) return false;
      // Tracing may resume in another thread than the one that overflowed.
      if (event.kind == pt::FlowEvent::Kind::branch && std::exchange(track.overflowed, false)) listener_->on_break();
      listener_->on_event(event, false);
      break;
  }
  if (follows && mark.kind == FlowMark::Kind::stop) track.switch_state = SwitchState::not_tracing;
  return true;
}

/// A gap belongs to the thread that ran up to it, so it does not wait for its turn.
void Sequencer::pass_gap(Track& track, const pt::FlowEvent& gap) {
  Lane& lane = track.lane;
  const bool reported = losses_.add_gap(gap, input_.code_of(lane.pid, lane.tid, moment_));
  if (track.switch_state != SwitchState::off && input_.is_kernel(gap.from)) {
    track.switch_state = SwitchState::off;
    take_next_thread(track);
  }
  if (reported && input_.timed()) lane.tsc = std::max(lane.tsc, gap.estimated_tsc);
  listener_->on_event(gap, !reported);
  if (gap.cause != pt::GapCause::overflow) return;
  listener_->on_break();
  track.overflowed = true;
}

void Sequencer::pass_switch(Track& track) {
  if (track.switch_state == SwitchState::tracing) {
    track.switch_state = SwitchState::awaiting_record;
    return;
  }
  track.switch_state = SwitchState::tracing;
  take_next_thread(track);
}

void Sequencer::take_next_thread(Track& track) {
  if (const auto next = std::exchange(track.next_thread, std::nullopt)) {
    set_thread(track, next->pid, next->tid);
    announce(track);
  }
}

void Sequencer::switch_thread(const ContextSwitch& change) {
  const auto found = tracks_by_cpu_.find(change.cpu);
  if (found == tracks_by_cpu_.end()) return;
  for (Track* track : found->second) switch_thread(*track, change);
}

void Sequencer::switch_thread(Track& track, const ContextSwitch& change) {
  SwitchState& state = track.switch_state;
  if (change.kind == ContextSwitch::Kind::announced &&
      (state == SwitchState::unknown || state == SwitchState::tracing)) {
    track.next_thread = change;
    state = SwitchState::awaiting_branch;
    return;
  }
  set_thread(track, change.pid, change.tid);
  if (change.kind == ContextSwitch::Kind::trace_start) return;
  track.next_thread.reset();
  if (state == SwitchState::awaiting_record) {
    track.lane.tsc = std::max(track.lane.tsc, input_.tsc_of(change.moment));
    wait_for_turn(track);
    state = SwitchState::tracing;
  } else if (state == SwitchState::awaiting_branch && change.kind == ContextSwitch::Kind::completed) {
    state = SwitchState::tracing;
  }
}

void Sequencer::set_thread(Track& track, Pid pid, Tid tid) {
  track.lane.pid = pid;
  track.lane.tid = tid;
  track.lane.thread = thread_number(tid, track.lane.cpu);
}

std::uint32_t Sequencer::thread_number(Tid tid, Cpu cpu) {
  const auto [entry, is_new] =
      thread_numbers_.try_emplace({tid, raw(tid) <= 0 ? cpu : no_cpu}, static_cast<std::uint32_t>(threads_.size()));
  if (is_new) threads_.emplace_back();
  return entry->second;
}

}  // namespace hodo::trace
