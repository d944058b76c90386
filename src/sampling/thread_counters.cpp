#include "sampling/thread_counters.hpp"

#include <algorithm>
#include <cerrno>

#include "kernel/open_failure.hpp"

namespace hodo::sampling {
namespace {

kernel::EventFd open_ring_owner(const ThreadPlan& plan, pid_t tid) {
  const auto& first = plan.sets[0].members[0];
  auto attr = kernel::dummy_event_attr();
  attr.use_clockid = first.attr.use_clockid;
  attr.clockid = first.attr.clockid;
  return kernel::EventFd::open(attr, first.name, kernel::Target::thread(tid));
}

}  // namespace

ThreadCounters::ThreadCounters(const ThreadPlan& plan, const ThreadSetup& setup)
    : plan_{plan},
      setup_{setup},
      ring_owner_{open_ring_owner(plan, setup.tid)},
      ring_{kernel::MappedRing::map_largest(ring_owner_, setup.ring_pages, 1)},
      totals_{plan},
      running_{setup.start_on_exec},
      record_(std::min<std::size_t>(ring_.data().capacity(), UINT16_MAX + 1) / sizeof(std::uint64_t)) {
  for (const auto& set : plan.sets) {
    auto& state = sets_.emplace_back(SetState{SetGroup{set}, {}});
    for (const auto& counter : set.counters) {
      const auto stream = (setup.stream * max_sets + counter.set) * max_set_size + counter.member;
      state.counters.push_back({PeriodSchedule{counter.periods, stream}, counter.periods.first, counter.periods.first});
    }
  }
  stops_thread_ = setup.interruption.kind == Interruption::Kind::stop && needs_interruptions();
  totals_.sets[0].activations = 1;
  open_sets();
}

/// Opens the first set last, so that it is the one left open if they do not all fit.
void ThreadCounters::open_sets() {
  for (std::size_t index = sets_.size(); index-- > 0;) {
    const auto close_all = [&] {
      for (auto& set : sets_) set.group.close();
    };
    const bool on_exec = index == 0 && setup_.start_on_exec;
    if (reopens_sets_) close_all();
    auto failure = open_set(index, on_exec);
    if (failure && failure->error == ENOSPC) {
      reopens_sets_ = true;
      close_all();
      failure = open_set(index, on_exec);
    }
    if (!failure) continue;
    const auto& [name, attr, filter] = *failure->member;
    throw kernel::explain_open_failure(failure->error, attr, kernel::Target::thread(setup_.tid), kernel::probe_host())
        .to_error(name);
  }
}

std::optional<SetGroup::Failure> ThreadCounters::open_set(std::size_t index, bool on_exec) noexcept {
  auto& group = sets_[index].group;
  const auto failure = group.open(setup_.tid, setup_.interruption, ring_owner_, on_exec);
  if (stops_thread_) group.stop_at_overflows(setup_.tid);
  return failure;
}

bool ThreadCounters::needs_interruptions() const noexcept {
  const auto varies = [this](const PlannedCounter& counter) {
    const auto& periods = counter.periods;
    return periods.random_mask != 0 || periods.after_hand_over != periods.steady ||
           sets_[0].counters[counter.member].programmed != periods.steady;
  };
  return sets_.size() > 1 || std::any_of(plan_.sets[0].counters.begin(), plan_.sets[0].counters.end(), varies);
}

void ThreadCounters::rename(pid_t tid) noexcept {
  setup_.tid = tid;
  if (!stops_thread_) return;
  for (const auto& set : sets_) set.group.stop_at_overflows(tid);
}

void ThreadCounters::set_running(bool running) noexcept {
  running_ = running;
  if (!paused_) sets_[current_].group.set_enabled(running);
}

void ThreadCounters::pause() noexcept {
  if (!std::exchange(paused_, true) && running_) sets_[current_].group.set_enabled(false);
}

void ThreadCounters::begin_service() noexcept {
  if (!plan_.reprograms_live) pause();
}

const Overflow* ThreadCounters::next() noexcept {
  auto& ring = ring_.data();
  for (auto waiting = ring.pending(); !waiting.empty(); waiting = ring.pending()) {
    const auto header = load<perf_event_header>(waiting.first.data());
    const auto words = std::span{record_}.first(header.size / sizeof(std::uint64_t));
    waiting.copy_to(std::as_writable_bytes(words));
    ring.consume(waiting.begin + header.size);
    if (frozen_at_) continue;
    if (header.type == PERF_RECORD_LOST) totals_.lost_samples += words[2];
    if (header.type == PERF_RECORD_THROTTLE) ++totals_.throttles;
    overflow_.misc = header.misc;
    if (header.type == PERF_RECORD_SAMPLE && read_sample(words.subspan(1))) return &overflow_;
  }
  return nullptr;
}

/// Returns false for the timer's samples.
bool ThreadCounters::read_sample(std::span<const std::uint64_t> words) noexcept {
  constexpr std::size_t values_start = sizeof(SampleHead) / sizeof(std::uint64_t) + 3;  // After number and times.
  const auto& planned = plan_.sets[current_];
  auto& set = sets_[current_];
  overflow_.head = load<SampleHead>(std::as_bytes(words).data());
  const auto member = set.group.member_with_id(overflow_.head.id);
  if (!member) return false;
  if (*member >= planned.counters.size()) {
    switch_due_ = true;
    return false;
  }
  const auto& counter = planned.counters[*member];
  auto& state = state_of(counter);
  const auto values = words.subspan(values_start, words[values_start - 3]);
  const auto covered = [&](std::size_t index) { return set.group.count_of(index, values[index]) - set.skipped[index]; };
  for (std::size_t index = 0; index < counter.companions.size(); ++index) {
    const auto companion = counter.companions[index].member;
    counts_[index] = covered(companion);
    changes_[index] = counts_[index] - state.last[companion];
  }
  overflow_.counter = &counter;
  overflow_.period = covered(*member) - state.last[*member];
  overflow_.companion_changes = std::span{changes_}.first(counter.companions.size());
  overflow_.companion_totals = std::span{counts_}.first(counter.companions.size());
  overflow_.tail = words.subspan(values_start + values.size());
  for (std::size_t index = 0; index < values.size(); ++index) state.last[index] = covered(index);

  auto& totals = totals_of(counter);
  ++totals.samples;
  totals.sampled += overflow_.period;
  // After an overflow that was not serviced, the kernel repeats the old period.
  const bool repeats = state.overflowed && (counter.periods.random_mask != 0 || state.wanted != counter.periods.steady);
  if (counter.exact && (overflow_.period != state.wanted || repeats)) ++totals.off_schedule;
  state.overflowed = true;
  if (++state.overflows_this_turn == counter.switch_after) switch_due_ = true;
  return true;
}

void ThreadCounters::discard(const Overflow& overflow) noexcept {
  auto& totals = totals_of(*overflow.counter);
  --totals.samples;
  totals.sampled -= overflow.period;
  totals.uncovered += overflow.period;
}

void ThreadCounters::end_service() noexcept {
  if (!frozen_at_) {
    reprogram();
    if (std::exchange(switch_due_, false)) switch_set();
  }
  if (stops_thread_ && !needs_interruptions()) {
    stops_thread_ = false;
    sets_[0].group.stop_at_overflows(std::nullopt);
  }
  if (std::exchange(paused_, false) && running_) sets_[current_].group.set_enabled(true);
}

void ThreadCounters::reprogram() noexcept {
  auto& set = sets_[current_];
  std::optional<SetGroup::Values> now;
  for (const auto& counter : plan_.sets[current_].counters) {
    auto& state = state_of(counter);
    const bool overflowed = std::exchange(state.overflowed, false);
    if (overflowed) state.wanted = state.schedule.next(std::exchange(state.handed_over, false));
    if (overflowed ? state.wanted == state.programmed : state.programmed != 0) continue;

    // Events since the overflow belong to the new period. A hardware counter or a clock gets it whole, or the
    // remainder might end within the return from this very interruption.
    std::uint64_t passed = 0;
    if (counter.exact || !overflowed) {
      if (!now) now = set.group.read();
      passed = now->counts[counter.member] - set.skipped[counter.member] - state.last[counter.member];
    }
    state.programmed = passed < state.wanted ? state.wanted - passed : state.wanted;
    set.group.set_period(counter.member, state.programmed);
  }
}

void ThreadCounters::switch_set() noexcept {
  pause();
  for (auto& state : sets_[current_].counters) state.overflows_this_turn = 0;
  if (reopens_sets_) sets_[current_].group.close();
  current_ = (current_ + 1) % sets_.size();
  ++totals_.sets[current_].activations;
  if (!reopens_sets_) return;
  if (open_set(current_, false)) ++totals_.failed_switches;
  for (auto& state : sets_[current_].counters) state.programmed = 0;
  reprogram();
}

void ThreadCounters::freeze() noexcept {
  pause();
  frozen_at_ = sets_[current_].group.read();
}

void ThreadCounters::thaw() noexcept {
  if (!frozen_at_) return;
  pause();
  static_cast<void>(next());  // Drops the samples that were taken meanwhile.
  skip_frozen_events(sets_[current_].group.read());
  frozen_at_.reset();
}

void ThreadCounters::skip_frozen_events(const SetGroup::Values& now) noexcept {
  auto& set = sets_[current_];
  for (std::size_t member = 0; member < max_set_size; ++member) {
    const auto passed = now.counts[member] - frozen_at_->counts[member];
    set.skipped[member] += passed;
    if (member >= set.counters.size() || passed == 0) continue;
    totals_.sets[current_].counters[member].uncovered += passed;
    set.counters[member].programmed = 0;
  }
  frozen_at_ = now;
}

const Totals& ThreadCounters::totals() noexcept {
  for (std::size_t index = 0; index < sets_.size(); ++index) {
    const auto now = sets_[index].group.read();
    auto& set = totals_.sets[index];
    set.enabled_ns = now.enabled_ns;
    set.running_ns = now.running_ns;
    for (std::size_t member = 0; member < set.counters.size(); ++member)
      set.counters[member].count = now.counts[member];
    if (frozen_at_ && index == current_) skip_frozen_events(now);
  }
  return totals_;
}

}  // namespace hodo::sampling
