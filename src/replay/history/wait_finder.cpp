#include "replay/history/wait_finder.hpp"

#include "base/core/arithmetic.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "replay/history/loss_times.hpp"

namespace hodo::replay {
namespace {

Timestamp stated_time(const perfdata::Header& header, std::string_view key) {
  return Timestamp{parse_unsigned(header.metadata_value(key).value_or("")).value_or(0)};
}

/// None if it was never paused.
std::vector<TimeRange> times_of_sampling(const perfdata::Header& header) {
  std::vector<TimeRange> ranges;
  std::optional<Timestamp> since = Timestamp{};
  bool was_paused = false;
  for (const auto& [key, value] : header.metadata) {
    const auto parts = key == perfdata::sampling_key ? split(value, "\t") : std::vector<std::string_view>{};
    if (parts.size() != 2 || (parts[1] == "1") == since.has_value()) continue;
    const Timestamp time{parse_unsigned(parts[0]).value_or(0)};
    if (since && *since < time) ranges.emplace_back(*since, time - 1U);
    since = since ? std::nullopt : std::optional{std::max(time, ranges.empty() ? time : ranges.back().second + 1U)};
    was_paused = true;
  }
  if (was_paused) ranges.emplace_back(since.value_or(Timestamp{UINT64_MAX}), Timestamp{UINT64_MAX});
  return ranges;
}

/// `times` without `losses`. As there, no ranges are all of time.
std::vector<TimeRange> without(std::span<const TimeRange> losses, std::vector<TimeRange> times) {
  if (losses.empty()) return times;
  constexpr Timestamp never{UINT64_MAX};
  std::vector<TimeRange> rest;
  const auto keep = [&](Timestamp from, Timestamp to) { rest.emplace_back(from, to - 1U); };
  Timestamp start{};
  for (const auto& [first, last] : losses) for_each_part(times, std::exchange(start, last + 1U), first, keep);
  for_each_part(times, start, never, keep);
  rest.emplace_back(never, never);
  return rest;
}

bool has_switch_records(const perfdata::Recording& recording) {
  return recording.header().metadata_value("off_cpu") || recording.index().switch_count() > 0;
}

}  // namespace

bool WaitFinder::can_read(const perfdata::Recording& recording) {
  const auto has_fields = [](const Event& event) { return event.samples_switches() && event.has(PERF_SAMPLE_RAW); };
  return has_switch_records(recording) || std::ranges::any_of(recording.events().all(), has_fields);
}

WaitFinder::WaitFinder(const perfdata::Recording& recording, const SchedEvents& events, const History& history,
                       Listener& listener)
    : recording_{recording},
      history_{history},
      listener_{listener},
      events_{events},
      has_switch_records_{has_switch_records(recording)},
      attached_{stated_time(recording.header(), "attach_time_ns")},
      // Where only some calls were kept, a CPU's last record is not the last that it wrote.
      losses_{recording.header().kept_calls() ? std::vector<TimeRange>{} : times_of_loss(recording)},
      sampled_times_{without(losses_, times_of_sampling(recording.header()))},
      side_band_{recording.index().side_band},
      last_{std::max(stated_time(recording.header(), "end_time_ns"), recording.index().last_sample_time)} {}

void WaitFinder::take_side_band_before(Moment limit) {
  constexpr std::size_t lead = 8;
  for (; !side_band_.empty() && side_band_.front() < limit; side_band_ = side_band_.subspan(1)) {
    if (side_band_.size() > lead) __builtin_prefetch(recording_.data().data() + side_band_[lead].position);
    take_side_band(side_band_.front());
  }
}

bool WaitFinder::take_rest() {
  constexpr std::size_t records_at_once = 1 << 16;
  take_side_band_before(side_band_.size() > records_at_once ? side_band_[records_at_once] : perfdata::end_of_time);
  recording_.have_read(recording_.data());
  if (!side_band_.empty()) return true;
  pass_losses(last_);
  for (const ThreadSpan& span : spans_) {
    if (Life* life = living(span.tid)) end_life(*life, last_);
  }
  return false;
}

void WaitFinder::take_side_band(Moment moment) {
  const auto record = recording_.record_at(moment.position);
  const std::uint32_t type = record.header.type;
  const Timestamp now = moment.time;
  last_ = std::max(last_, now);
  pass_losses(now);
  if (const auto comm = type == PERF_RECORD_COMM ? perfdata::CommRecord::parse(record) : std::nullopt) {
    if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      take_exec(comm->pid, now);
    } else if (now == Timestamp{} && attached_ != Timestamp{} && events_.looks == nullptr) {
      life_of(comm->pid, comm->tid, attached_, true);  // With no looks, only its name shows that it was there.
    }
  } else if (now == Timestamp{}) {
    return;
  } else if (const auto task = type == PERF_RECORD_FORK ? perfdata::TaskRecord::parse(record) : std::nullopt) {
    if (Life* earlier = living(task->tid)) end_life(*earlier, now);
    Life& life = begin_life(task->pid, task->tid, now, Life::State::off);
    life.is_ready = life.wait.was_preempted = true;
    life.wait.woken = now;
    life.is_confirmed = false;
    life.known_delay_ns = 0;
    spans_.back().parent = life.forked_by = task->parent_tid;
  } else if (const auto ended = type == PERF_RECORD_EXIT ? perfdata::TaskRecord::parse(record) : std::nullopt) {
    take_exit(*ended, now);
  } else {
    perfdata::for_each_own_item<perfdata::ThreadLook>(
        record, [&](const auto& look) { take_look(look, recording_.events().trailer(record), moment); });
  }
}

void WaitFinder::take(const SchedSample& sample) {
  if (!side_band_.empty() && side_band_.front() < sample) take_side_band_before(sample);
  pass_losses(sample.time);
  if (sample.kind >= SchedSample::Kind::switch_in) return take_switch_record(sample);
  serving_samples_ += sample.is_for_waits_alone ? 1 : 0;
  if (sample.kind == SchedSample::Kind::switching) return take_switch_sample(sample);
  if (sample.kind == SchedSample::Kind::waking) return take_waking(sample);
  Life* life = living(sample.tid);
  if (life == nullptr) return;
  life->last_sample = sample.stack();
  if (sample.kind == SchedSample::Kind::look && life->state == Life::State::off && !life->wait.stack.exists())
    life->wait.stack = sample.stack();
}

void WaitFinder::take_switch_record(const SchedSample& record) {
  const bool comes = record.kind == SchedSample::Kind::switch_in;
  last_ = std::max(last_, record.time);
  Life* life = life_of(record.pid, record.tid, record.time, comes);
  if (life == nullptr) return;
  if (comes) return switch_in(*life, record.time, record.cpu);
  switch_out(*life, record.time, record.cpu, record.region, record.is_preemption);
}

void WaitFinder::take_switch_sample(const SchedSample& sample) {
  const Tid tid = has_switch_records_ || sample.previous == no_tid ? sample.tid : sample.previous;
  if (sample.previous != no_tid && sample.previous != tid && raw(tid) > 0) local_ids_[sample.previous] = tid;
  Life* life = life_of(has_switch_records_ ? sample.pid : no_pid, tid, sample.time, false);
  if (life != nullptr && has_switch_records_) {
    if (life->state == Life::State::off) return;
    life->wait.stack = sample.stack();
    life->last_sample = sample.stack();
    life->sampled_at = sample.time;
  }
  if (has_switch_records_) return;
  if (LastSwitch& last = last_switches_[static_cast<std::uint32_t>(raw(sample.cpu)) % last_switches_.size()];
      sample.cpu != no_cpu) {
    if (last.next != tid && last.cpu == sample.cpu && last.losses_passed == losses_passed_)
      add_unseen_switch(last, life, sample.time);
    last = {sample.time, sample.cpu, sample.next, losses_passed_};
  }
  if (life != nullptr) {
    switch_out(*life, sample.time, sample.cpu, 0, sample.is_preemption);
    life->wait.stack = sample.stack();
  }
  if (Life* next = life_of(no_pid, sample.next, sample.time, true)) switch_in(*next, sample.time, sample.cpu);
}

/// A CPU runs one thread at a time. So the one that last got it has left, and the one that is `leaving` came since.
void WaitFinder::add_unseen_switch(const LastSwitch& last, Life* leaving, Timestamp now) {
  const bool came_unseen = leaving != nullptr && leaving->state == Life::State::off;
  const Timestamp time =
      came_unseen ? std::min(std::max({last.time, leaving->wait.start, leaving->wait.woken}), now) : last.time;
  if (Life* gone = living(last.next);
      gone != nullptr && gone->state == Life::State::running && gone->wait.end == last.time) {
    switch_out(*gone, time, last.cpu, 0, /*was_preempted=*/false);
    ++missing_switches_;
  }
  if (!came_unseen) return;
  missing_switches_ += leaving->is_confirmed ? 1 : 0;
  switch_in(*leaving, time, last.cpu);
}

void WaitFinder::take_waking(const SchedSample& sample) {
  const auto local = local_ids_.find(sample.next);
  Life* life = living(local != local_ids_.end() ? local->second : local_ids_.empty() ? sample.next : no_tid);
  if (life == nullptr || (life->state == Life::State::off && life->is_ready)) return;
  Wait& wait = life->wait;
  // The same waking may come twice, the second time without the waker's own frames.
  constexpr std::uint64_t same_waking_ns = 20'000;
  const bool is_repeat =
      wait.waker == sample.tid && sample.time - wait.woken < same_waking_ns && wait.waker_stack.exists();
  if (is_repeat) return;
  // One that comes as the thread is leaving its CPU ends that wait at once, unless another follows.
  life->is_ready = life->state == Life::State::off;
  wait.woken = sample.time;
  wait.waker = sample.tid;
  wait.waker_stack = sample.stack();
  wait.woken_in_interrupt = sample.in_interrupt;
}

void WaitFinder::take_look(const perfdata::ThreadLook& look, const perfdata::Trailer& trailer, Moment moment) {
  const bool is_blocked = look.cause != perfdata::WaitCause::runnable;
  const bool is_new = lives_.find(trailer.tid) == nullptr;
  Life* life = life_of(trailer.pid, trailer.tid, moment.time, is_blocked);
  if (life == nullptr) return;
  if (is_new) life->wait.cpu = trailer.cpu;
  if (is_new && !is_blocked) life->is_confirmed = false;  // It may be running or only ready.
  if (look.run_delay_ns != perfdata::ThreadLook::no_delay) {
    const auto before = std::exchange(life->known_delay_ns, look.run_delay_ns);
    settle(*life, before ? less_by(look.run_delay_ns, *before) : 0);
  }
  if (!is_blocked || life->state != Life::State::off) return;
  life->wait.look = moment.position;
  if (const Life* holder = life->is_ready ? nullptr : living(look.holder)) {
    life->wait.waker = look.holder;
    life->wait.woken = {};
    life->wait.waker_stack = holder->state == Life::State::off ? holder->wait.stack : holder->last_sample;
  }
}

/// A thread that calls exec takes the id of its process's first one, and all others have then ended.
void WaitFinder::take_exec(Pid pid, Timestamp now) {
  const Tid tid{raw(pid)};
  if (living(tid) != nullptr) return;
  const Life* first = lives_.find(tid);
  const Tid forked_by = first != nullptr ? first->forked_by : no_tid;
  Tid caller = no_tid;
  for (std::size_t index = first != nullptr ? first->wait.thread : spans_.size(); index < spans_.size(); ++index) {
    Life* other = spans_[index].pid == pid ? living(spans_[index].tid) : nullptr;
    if (other == nullptr) continue;
    caller = other->wait.tid;
    end_life(*other, now);
  }
  begin_life(pid, tid, now, Life::State::running).forked_by = forked_by;
  spans_.back().parent = caller;
}

void WaitFinder::take_exit(const perfdata::TaskRecord& task, Timestamp now) {
  Life* life = life_of(task.pid, task.tid, now, false);
  if (life == nullptr) return;
  if (life->state == Life::State::off) {
    missing_switches_ += life->is_confirmed ? 1 : 0;
    life->wait.end = life->wait.start;
    life->state = Life::State::running;
  }
  end_life(*life, now);
  if (Life* parent = raw(life->wait.pid) == raw(task.tid) ? living(life->forked_by) : nullptr) {
    parent->last_ended_child = task.tid;
    parent->child_ended_at = now;
  }
}

WaitFinder::Life& WaitFinder::begin_life(Pid pid, Tid tid, Timestamp start, Life::State state) {
  if (pid == no_pid) pid = history_.thread_at(no_pid, tid, {start, UINT64_MAX}).pid;
  spans_.push_back({.pid = pid, .tid = tid, .start = start, .end = start});
  return lives_[tid] = {.state = state,
                        .losses_passed = losses_passed_,
                        .wait = {.start = start,
                                 .end = start,
                                 .thread = static_cast<std::uint32_t>(spans_.size() - 1),
                                 .pid = pid,
                                 .tid = tid}};
}

inline WaitFinder::Life* WaitFinder::last_life(Tid tid) {
  Life*& recent = recent_lives_[static_cast<std::uint32_t>(raw(tid)) % recent_lives_.size()];
  if (recent == nullptr || recent->wait.tid != tid) recent = lives_.find(tid);
  if (recent != nullptr && recent->losses_passed != losses_passed_) [[unlikely]]
    forget_over_losses(*recent);
  return recent;
}

inline void WaitFinder::pass_losses(Timestamp now) {
  while (losses_passed_ < losses_.size() && losses_[losses_passed_].second < now) ++losses_passed_;
}

/// Its switches may have been lost, so what it was doing ends with the first loss since its last record. What it does
/// after the last loss shows in its next record.
void WaitFinder::forget_over_losses(Life& life) {
  const Timestamp known_until = losses_[std::exchange(life.losses_passed, losses_passed_)].second;
  if (life.state == Life::State::ended) return;
  if (life.is_confirmed || life.state == Life::State::off) give_rest(life, known_until);
  const Timestamp start = losses_[losses_passed_ - 1].second + 1U;
  const Wait& wait = life.wait;
  life.wait = {.start = start, .end = start, .thread = wait.thread, .pid = wait.pid, .tid = wait.tid};
  life.is_confirmed = life.is_ready = false;
  life.known_delay_ns.reset();
}

WaitFinder::Life* WaitFinder::living(Tid tid) {
  Life* life = last_life(tid);
  return life != nullptr && life->state != Life::State::ended ? life : nullptr;
}

WaitFinder::Life* WaitFinder::life_of(Pid pid, Tid tid, Timestamp now, bool was_off) {
  if (raw(tid) <= 0) return nullptr;  // The idle task, or one that has exited.
  if (Life* life = last_life(tid)) return life->state != Life::State::ended ? life : nullptr;
  // Its start may have been lost.
  const Timestamp since = losses_passed_ != 0 ? losses_[losses_passed_ - 1].second + 1U : attached_;
  return &begin_life(pid, tid, attached_ != Timestamp{} ? std::min(since, now) : now,
                     was_off ? Life::State::off : Life::State::running);
}

void WaitFinder::switch_out(Life& life, Timestamp now, Cpu cpu, std::uint32_t region, bool was_preempted) {
  constexpr std::uint64_t longest_sampling_ns = 50'000;
  Wait& wait = life.wait;
  ++switch_count_;
  if (life.state == Life::State::off) {
    missing_switches_ += life.is_confirmed ? 1 : 0;
    wait = {.end = wait.start, .thread = wait.thread, .pid = wait.pid, .tid = wait.tid, .region = wait.region};
  }
  wait.next_cpu = cpu;
  give_run(life, now);
  if (has_switch_records_ && wait.stack.exists() && now - life.sampled_at < longest_sampling_ns &&
      events_.switches->serves_waits) {
    sampling_ns_ += now - life.sampled_at;
    ++timed_samples_;
  }
  life.state = Life::State::off;
  life.is_confirmed = true;
  life.is_ready = wait.was_preempted = was_preempted;
  const bool was_woken_early = wait.waker != no_tid && !was_preempted && now - wait.woken < longest_sampling_ns;
  wait.woken = was_preempted || was_woken_early ? now : Timestamp{};
  if (!was_woken_early) std::tie(wait.waker, wait.waker_stack) = std::pair{no_tid, RecordedStack{}};
  wait.start = now;
  wait.cpu = cpu;
  wait.region = region;
}

void WaitFinder::switch_in(Life& life, Timestamp now, Cpu cpu) {
  constexpr std::uint64_t longest_exit_ns = 100'000'000;
  constexpr std::size_t most_unsettled = 4096;
  Wait& wait = life.wait;
  const bool was_confirmed = std::exchange(life.is_confirmed, true);
  if (life.state == Life::State::running) {
    if (was_confirmed) return static_cast<void>(++missing_switches_);
    wait.woken = wait.start;
    wait.was_preempted = true;
  }
  wait.end = now;
  wait.next_cpu = cpu;
  if (wait.cpu == no_cpu) wait.cpu = cpu;
  if (wait.woken == Timestamp{}) wait.woken = now;
  if (events_.wakings == nullptr && !wait.was_preempted) {
    const Life* holder = !wait.waker_stack.exists() ? living(wait.waker) : nullptr;
    if (holder != nullptr) wait.waker_stack = holder->last_sample;
    if (wait.waker == no_tid && life.child_ended_at > wait.start && now - life.child_ended_at < longest_exit_ns)
      wait.waker = life.last_ended_child;
  }
  if (events_.wakings == nullptr && events_.looks != nullptr) {
    life.unsettled.push_back(wait);
    if (life.unsettled.size() == most_unsettled) {
      settle(life, 0);
      life.known_delay_ns.reset();
    }
  } else {
    give(wait);
  }
  life.state = Life::State::running;
  life.is_ready = false;
  wait = {.end = now, .thread = wait.thread, .pid = wait.pid, .tid = wait.tid, .next_cpu = cpu, .region = wait.region};
}

void WaitFinder::end_life(Life& life, Timestamp now) {
  give_rest(life, now);
  spans_[life.wait.thread].end = now;
  life.state = Life::State::ended;
  life.unsettled = {};
}

void WaitFinder::give_rest(Life& life, Timestamp now) {
  const bool follows_children = !has_switch_records_ || recording_.events().all().front().attr.inherit ||
                                recording_.index().count(PERF_RECORD_SWITCH_CPU_WIDE) > 0;
  settle(life, 0);
  if (life.state == Life::State::running) {
    give_run(life, now);
  } else if (life.is_confirmed || follows_children) {
    life.wait.end = now;
    life.wait.next_cpu = life.wait.cpu;
    if (!life.is_ready) life.wait.woken = now;
    give(life.wait);
  }
}

/// What preemption does not explain of the delay came at the ends of the other waits.
void WaitFinder::settle(Life& life, std::uint64_t delay_ns) {
  std::uint64_t blocked_ns = 0;
  for (const Wait& wait : life.unsettled) {
    blocked_ns += wait.woken - wait.start;
    delay_ns = less_by(delay_ns, wait.end - wait.woken);
  }
  delay_ns = std::min(delay_ns, blocked_ns);
  for (Wait& wait : life.unsettled) {
    if (delay_ns != 0)
      wait.woken = wait.woken - static_cast<std::uint64_t>(Uint128{wait.woken - wait.start} * delay_ns / blocked_ns);
    give(wait);
  }
  life.unsettled.clear();
}

void WaitFinder::give_run(const Life& life, Timestamp end) {
  const Wait& last = life.wait;
  for_each_part(sampled_times_, last.end, end, [&](Timestamp from, Timestamp to) {
    listener_.ran(last.thread, from, to, last.next_cpu, last.region);
  });
}

/// It is used up: its times become those of each part in turn.
void WaitFinder::give(Wait& wait) {
  for_each_part(sampled_times_, wait.start, wait.end, [&, woken = wait.woken](Timestamp from, Timestamp to) {
    wait.start = from;
    wait.woken = std::clamp(woken, from, to);
    wait.end = to;
    listener_.waited(wait);
  });
}

std::optional<std::uint64_t> WaitFinder::recording_cost_ns() const {
  // A switch's record follows its sample at once, so the time between them is that of taking one.
  return timed_samples_ != 0 ? std::optional{sampling_ns_ / timed_samples_ * serving_samples_} : std::nullopt;
}

void WaitFinder::add_warnings(Ledger& ledger) const {
  const Timestamp first = attached_ != Timestamp{} ? attached_ : recording_.index().first_sample_time;
  const std::uint64_t lost_ns = losses_.empty() ? 0 : ns_within(losses_, first, last_);
  if (lost_ns != 0) {
    ledger.add(
        {"waits-unknown",
         "records were being lost for {detail}, {share} of the recording, so threads' times and waits leave that "
         "out, and a wait that goes on after it has no stack",
         "record with a larger buffer (-m), or as root",
         {.count = lost_ns, .total = last_ - first, .detail = duration_text(static_cast<double>(lost_ns))}});
  }
  if (missing_switches_ * 100 <= switch_count_) return;
  ledger.add(
      {"switches-missing",
       "{count} of {total} switches lack their counterpart, so some waiting may count as running, or the reverse",
       "record with 'hodo record --off-cpu', and if records were lost, with a larger buffer (-m)",
       {.count = missing_switches_, .total = std::max(switch_count_, missing_switches_)}});
}

}  // namespace hodo::replay
