#include "recorder/recorder.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "base/core/error.hpp"
#include "base/io/rank.hpp"
#include "base/text/display.hpp"
#include "kernel/priority.hpp"
#include "kernel/spare_descriptors.hpp"
#include "kernel/system.hpp"
#include "perfdata/losses.hpp"
#include "recorder/aux_recording.hpp"
#include "recorder/bookkeeper.hpp"
#include "recorder/control.hpp"
#include "recorder/cpu_rings.hpp"
#include "recorder/family_filter.hpp"
#include "recorder/programmed_threads.hpp"
#include "recorder/record_stream.hpp"
#include "recorder/thread_counts.hpp"
#include "recorder/wait_watcher.hpp"
#include "recorder/waking_filter.hpp"
#include "recorder/workload.hpp"

namespace hodo::recorder {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A killed recorder loses at most this much.
constexpr auto commit_interval = 100ms;
/// A process's arguments can be read only while it lives.
constexpr auto command_line_interval = 5ms;
/// A process's files can be reached only while it lives.
constexpr auto mapping_interval = 25ms;
/// An interrupted command has this long to end by itself, and is recorded meanwhile.
constexpr auto interrupt_grace = 1s;

Clock::time_point after(std::optional<std::chrono::nanoseconds> delay) {
  const auto now = Clock::now();
  return delay && *delay < Clock::time_point::max() - now ? now + *delay : Clock::time_point::max();
}

/// Adds the events that are open on each CPU to those already in `preamble`. Returns the entry of each planned event,
/// or null.
std::vector<const perfdata::Preamble::Attr*> describe_events(const EventPlan& plan, const CpuRings& rings,
                                                             perfdata::Preamble& preamble, perfdata::Notes& notes) {
  auto& listed = preamble.events;
  listed.reserve(listed.size() + plan.events.size());
  std::vector<const perfdata::Preamble::Attr*> entries(plan.events.size());
  for (std::size_t index = 0; index < plan.events.size(); ++index) {
    const auto& event = plan.events[index];
    auto ids = rings.ids_of(index);
    if (event.only_tracks || ids.empty()) continue;
    if (event.leader + 1 == index) preamble.groups.push_back({static_cast<std::uint32_t>(listed.size() - 1), 1});
    if (event.leader != index) ++preamble.groups.back().size;
    if (event.tag) notes.add("counter", {std::to_string(listed.size()), "0", std::to_string(*event.tag)});
    if (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
        !(event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)) {
      preamble.features.try_emplace(perfdata::feature::branch_stack);
    }
    listed.push_back({event.name, event.attr, std::move(ids)});
    entries[index] = &listed.back();
    preamble.wait_events += event.serves_waits ? 1 : 0;
  }
  if (listed.empty()) throw Error{"cannot record", "the events do not exist on the chosen CPUs", "choose other CPUs"};
  if (plan.events[0].only_tracks) {
    copy_tracking(plan.events[0].attr, listed[0].attr);
    for (const auto id : rings.ids_of(0)) listed[0].ids.push_back(id);
  }
  preamble.tracing_data = plan.tracing_data;
  if (!plan.cpu_id.empty()) preamble.features[perfdata::feature::cpu_id].counted(plan.cpu_id);
  return entries;
}

void warn_of_losses(const RecordStream& stream, Ledger& ledger) {
  const std::uint64_t samples = stream.lost_samples().value_or(stream.lost_records());
  if (samples != 0) ledger.add(perfdata::lost_samples_finding(samples, stream.samples(), stream.lost_records() != 0));
  if (stream.lost_records() > samples) ledger.add(perfdata::lost_records_finding(stream.lost_records() - samples));
}

/// One recording, from open events to a finished sink.
class Session {
 public:
  Session(const Settings& settings, const EventPlan& plan, const Hooks& hooks, kernel::SignalWatch& signals,
          Workload& workload, Control& control)
      : settings_{settings},
        hooks_{hooks},
        signals_{signals},
        workload_{workload},
        control_{control},
        ledger_{plan.ledger},
        thread_counts_{plan.events, settings, workload.pid()},
        rings_{plan.events, settings, workload.pid(), ledger_},
        bookkeeper_{settings, workload.family()} {
    if (!plan.programmed.empty())
      programmed_.emplace(plan.programmed, settings, workload.pid(), preamble_, first_notes_);
    if (plan.trace) trace_.emplace(plan, settings, rings_, settings.scope.launches() ? workload.pid() : -1);
    thread_counts_.map_rings();
    listed_ = describe_events(plan, rings_, preamble_, first_notes_);
    if (plan.samples_whole_cpus) family_filter_.emplace(preamble_, Tid{workload.pid()});
    if (std::ranges::any_of(plan.events,
                            [](const PlannedEvent& event) { return event.serves_waits && event.is_on_whole_cpu; }))
      waking_filter_.emplace(preamble_, settings.scope.attaches() ? settings.scope.list_threads(/*may_be_gone=*/true)
                                                                  : std::vector{workload.pid()});
    if (trace_) trace_->follow_kernel(preamble_.events.front(), first_notes_, ledger_);
    if (settings.short_threads) first_notes_.add(perfdata::short_threads_key, 1);
    if (settings.off_cpu) {
      first_notes_.add("off_cpu", 1);
      first_notes_.add(perfdata::wait_events_key, preamble_.wait_events);
      if (settings.scope.is_system_wide() && workload.pid() > 0)
        first_notes_.add(perfdata::command_pid_key, static_cast<std::uint64_t>(workload.pid()));
      if (settings.starts_paused()) first_notes_.add(perfdata::sampling_key, {"0", "0"});
      // A trace's clock is none that we can read.
      if (preamble_.events.front().attr.use_clockid) waits_.emplace(preamble_, settings);
    }
    if (hooks.attendant != nullptr) {
      hooks.attendant->open(workload.pid(), preamble_.events.front().attr.use_clockid ? settings.clock : std::nullopt);
      first_notes_.add(perfdata::probes_key, 1);
    }
    describe_host(preamble_, settings.command_line);
    const auto job = JobRank::of_this_process();
    if (job.rank) first_notes_.add("rank", *job.rank);
    if (job.size) first_notes_.add("job_size", *job.size);
  }

  Outcome run(perfdata::Sink& sink) {
    std::optional<kernel::RaisedPriority> priority{std::in_place};
    RecordStream& stream = stream_.emplace(sink, preamble_);
    if (trace_) trace_->describe(stream);
    start(stream);
    const auto early_warnings = ledger_.findings().size();
    for (const auto& warning : ledger_.findings()) first_notes_.add(warning);
    sink.note(first_notes_);
    pump(stream, sink);

    perfdata::Notes notes = pauses_;
    stop(notes);
    priority.reset();
    drain(stream);
    if (waits_) waits_->add_warnings(ledger_);
    if (hooks_.attendant != nullptr) hooks_.attendant->finish(ledger_);
    stream.add_losses(rings_.read_losses(), rings_.cpus_ended_full());
    stream.write();
    if (settings_.keeps_books) close_books(notes);
    if (!was_cut_short() && settings_.scope.launches() && settings_.scope.follow_children)
      kernel::warn_of_survivors(workload_.family()->survivors(), ledger_);
    for (const auto& warning : std::span{ledger_.findings()}.subspan(early_warnings)) notes.add(warning);
    if (const auto status = workload_.own_status(); status && settings_.scope.launches()) {
      notes.add("exit_status", static_cast<std::uint64_t>(*status));
    }
    if (was_cut_short() && settings_.scope.launches()) notes.add("cut_short", 1);
    sink.note(notes);
    sink.finish();
    if (hooks_.finished) hooks_.finished();

    warn_of_losses(stream, ledger_);
    return {.samples = stream.samples(),
            .trace_bytes = trace_ ? std::optional{trace_->trace_bytes()} : std::nullopt,
            .ring_count = rings_.ring_count(),
            .ring_bytes = rings_.ring_bytes(),
            .ledger = ledger_};
  }

  /// Whether it ended before what it was recording did.
  [[nodiscard]] bool was_cut_short() const { return !has_reached_end_ || interrupted_; }

 private:
  /// New mappings must be reported before the old ones are listed, or some would be missed. Listing a whole machine's
  /// takes long enough for processes to end unnamed, so there sampling waits for it.
  void start(RecordStream& stream) {
    const auto& scope = settings_.scope;
    if (!scope.launches()) rings_.set_tracking(true);
    if (const auto now = settings_.now_ns(); now && !scope.launches()) first_notes_.add("attach_time_ns", *now);
    if (!scope.is_system_wide()) bookkeeper_.open();
    if (scope.attaches() && !settings_.starts_paused()) set_sampling(true);
    const auto sees_kernel = [](const auto& event) { return !event.attr.exclude_kernel; };
    stream.add_snapshot(scope, std::any_of(preamble_.events.begin(), preamble_.events.end(), sees_kernel));
    if (scope.is_system_wide()) bookkeeper_.open();
    if (scope.is_system_wide() && !settings_.starts_paused()) set_sampling(true);
    if (waits_) waits_->add_running_threads(stream.pending());
    if (family_filter_ && !settings_.starts_paused()) rings_.set_sampling(true);
    workload_.release(scope.launches() ? hooks_.attendant : nullptr, [this] {
      if (programmed_) programmed_->service();
    });
    enable_at_ = after(settings_.delay);
    end_at_ =
        after(settings_.duration ? std::optional{*settings_.duration + settings_.delay.value_or(0ns)} : std::nullopt);
  }

  void pump(RecordStream& stream, perfdata::Sink& sink) {
    const std::function<void()> close_books_now = [&] {
      perfdata::Notes notes;
      close_books(notes);
      drain(stream);
      sink.note(notes);
    };
    const auto started = Clock::now();
    for (auto commit_at = started; Clock::now() < end_at_;) {
      const auto look_at = std::min(after(settings_.command_lines ? command_line_interval : mapping_interval),
                                    after(waits_ ? waits_->interval() : std::nullopt));
      const bool is_filling = wait_until(std::min({commit_at, look_at, enable_at_, end_at_}));
      const auto now = Clock::now();
      if (now >= enable_at_) {
        bookkeeper_.open();
        pause_or_resume(true);
        enable_at_ = Clock::time_point::max();
      }
      if (is_filling || now >= std::min(commit_at, look_at)) drain(stream);
      if (now < commit_at) continue;
      if (!pauses_.text().empty()) sink.note(std::exchange(pauses_, {}));
      stream.commit();
      bookkeeper_.look();
      if (now >= started + commit_interval) thread_counts_.close_if_silent();
      commit_at = now + commit_interval;
      if (hooks_.keep_going && !hooks_.keep_going(close_books_now)) return;
    }
  }

  /// Handles whatever happens first. Returns whether a ring wants emptying.
  bool wait_until(Clock::time_point deadline) {
    enum Source : std::uint8_t { signal, command_end, control, thread_ring, attendant, first_cpu_ring };
    entries_ = {{signals_.fd(), POLLIN, 0},
                {command_has_ended_ ? -1 : workload_.fd(), POLLIN, 0},
                {control_.fd(), POLLIN, 0},
                {programmed_ ? programmed_->fd() : -1, POLLIN, 0},
                {hooks_.attendant != nullptr ? hooks_.attendant->fd() : -1, POLLIN, 0}};
    rings_.add_to_poll(entries_);
    thread_counts_.add_to_poll(entries_);
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (::poll(entries_.data(), entries_.size(), static_cast<int>(std::max<long>(timeout, 0))) < 0 && errno != EINTR) {
      throw system_error("cannot wait for samples", errno);
    }
    if (entries_[signal].revents != 0) handle_signal();
    if (entries_[control].revents != 0) handle_commands();
    bool is_filling = rings_.note_readiness(std::span{entries_}.subspan(first_cpu_ring));
    is_filling |= thread_counts_.note_readiness(std::span{entries_}.subspan(first_cpu_ring + rings_.ring_count()));
    // A launched command's events end just before it does, and its status is still to come.
    command_has_ended_ |= entries_[command_end].revents != 0;
    const bool waits_for_children = settings_.scope.waits_for_children && !interrupted_;
    has_reached_end_ = command_has_ended_ && (!waits_for_children || family_has_ended());
    if (has_reached_end_ || (settings_.scope.attaches() && rings_.all_ended())) end_at_ = {};
    return is_filling || entries_[thread_ring].revents != 0 || entries_[attendant].revents != 0 ||
           (trace_ && trace_->snapshot_is_due());
  }

  bool family_has_ended() {
    if (!programmed_) return workload_.family()->has_ended();
    programmed_->service();  // It must hear of each end first.
    return workload_.family()->command().try_wait() && programmed_->has_no_threads();
  }

  void close_books(perfdata::Notes& notes) {
    std::vector<CpuRings::Count> counts = programmed_ ? programmed_->final_counts() : std::vector<CpuRings::Count>{};
    for (CpuRings::Count count : rings_.read_counts()) {
      const auto of_threads = thread_counts_.total(count.event);
      if (listed_[count.event] == nullptr || (family_filter_ && !of_threads)) continue;
      if (family_filter_) count.value = *of_threads;
      if (settings_.scope.launches()) count.tid = workload_.pid();
      count.event = static_cast<std::size_t>(listed_[count.event] - preamble_.events.data());
      counts.push_back(count);
    }
    bookkeeper_.note(counts, notes);
  }

  void handle_signal() {
    const auto signal = signals_.take();
    if (signal && signal->number == SIGCHLD && programmed_) programmed_->service();
    if (signal && signal->number == SIGCHLD && !programmed_ && workload_.family() != nullptr)
      workload_.family()->collect_orphans();
    if (signal && signal->number == SIGUSR2) request_snapshot();
    if (!signal || !asks_to_end(*signal)) return;
    workload_.interrupt(*signal);
    const bool waits = settings_.scope.launches() && !std::exchange(interrupted_, true);
    end_at_ = waits ? std::min(end_at_, after(interrupt_grace)) : Clock::time_point{};
  }

  void request_snapshot() {
    if (trace_) trace_->request_snapshot();
    if (hooks_.snapshot) hooks_.snapshot();
  }

  void handle_commands() {
    using enum Control::Command;
    control_.receive();
    while (const auto command = control_.next()) {
      if (command == enable || command == disable || command == stop) pause_or_resume(command == enable);
      if (command == stop) end_at_ = {};
      if (command == snapshot) request_snapshot();
      if (command != unknown) {
        control_.acknowledge();
      } else if (hooks_.notice) {
        hooks_.notice("ignored a control command: use enable, disable, stop, snapshot or ping");
      }
    }
  }

  /// Switches are recorded all the time, so readers must know which waits to leave out.
  void pause_or_resume(bool on) {
    // What has happened so far must be judged as of the state that it happened in.
    if (waits_) drain(*stream_);
    set_sampling(on);
    if (waits_) pauses_.add(perfdata::sampling_key, {std::to_string(*settings_.now_ns()), on ? "1" : "0"});
  }

  void set_sampling(bool on) {
    if (waits_) waits_->set_sampling(on);
    if (hooks_.attendant != nullptr) hooks_.attendant->set_enabled(on);
    rings_.set_sampling(on);
    thread_counts_.set_counting(on);
    if (trace_) trace_->set_tracing(on);
    if (programmed_) programmed_->set_running(on);
  }

  void drain(RecordStream& stream) {
    if (!trace_) return drain_records(stream);
    const auto snapshot = trace_->drain(stream, [&] { drain_records(stream); });
    if (hooks_.notice && !snapshot.empty()) hooks_.notice(snapshot);
  }

  void drain_records(RecordStream& stream) {
    perfdata::ByteBuilder& pending = stream.pending();
    const std::size_t ours = pending.size();
    rings_.drain(pending);
    if (family_filter_) pending.truncate(ours + family_filter_->apply(pending.editable().subspan(ours)));
    if (waking_filter_) pending.truncate(ours + waking_filter_->apply(pending.editable().subspan(ours)));
    if (waits_) waits_->attend(pending, ours);
    if (hooks_.attendant != nullptr) hooks_.attendant->attend();
    thread_counts_.drain(stream, listed_);
    if (programmed_) programmed_->drain(stream.pending());
    stream.write();
  }

  void stop(perfdata::Notes& notes) {
    set_sampling(false);
    rings_.set_tracking(false);
    if (trace_) trace_->request_last_snapshot();
    if (const auto now = settings_.now_ns(); now && !trace_) notes.add("end_time_ns", *now);
    if (!programmed_) return;
    programmed_->finish(notes, ledger_);
    if (const auto cost = programmed_->cost(); hooks_.notice && !cost.empty()) hooks_.notice(cost);
  }

  const Settings& settings_;
  const Hooks& hooks_;
  kernel::SignalWatch& signals_;
  Workload& workload_;
  Control& control_;
  Ledger ledger_;
  ThreadCounts thread_counts_;
  CpuRings rings_;
  Bookkeeper bookkeeper_;
  perfdata::Preamble preamble_;
  std::vector<const perfdata::Preamble::Attr*> listed_;  ///< For each planned event.
  std::optional<FamilyFilter> family_filter_;
  std::optional<WakingFilter> waking_filter_;
  perfdata::Notes first_notes_;
  std::optional<ProgrammedThreads> programmed_;
  std::optional<AuxRecording> trace_;
  std::optional<WaitWatcher> waits_;
  std::optional<RecordStream> stream_;
  perfdata::Notes pauses_;  ///< Not yet given to the sink.
  std::vector<pollfd> entries_;
  Clock::time_point enable_at_;
  Clock::time_point end_at_;
  bool command_has_ended_ = false;
  bool has_reached_end_ = false;
  bool interrupted_ = false;
};

}  // namespace

Outcome record(const Settings& wanted, perfdata::Sink& sink, const Hooks& hooks) {
  // With SIGPIPE and SIGXFSZ blocked, a write fails with an error that can be reported.
  kernel::SignalWatch signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ, SIGUSR2};
  Settings settings = wanted;
  Control control{settings.control};
  auto plan = plan_events(settings);
  Scope& scope = settings.scope;
  scope.added_children = kernel::settle_earlier_children(scope.processes, scope.takes_earlier_children, plan.ledger);
  Workload workload{settings.scope.command,
                    {.environment = hooks.environment,
                     .keep_open = hooks.keep_open,
                     .stdout_fd = hooks.stdout_fd,
                     .signal_mask = signals.original_mask(),
                     .descriptor_limit = kernel::descriptor_limit()}};
  kernel::raise_descriptor_limit();

  // Were the events to take the last descriptors, the names and mappings in /proc would seem not to be there.
  auto spare = kernel::reserve_descriptors(2);
  std::optional<Session> session{std::in_place, settings, plan, hooks, signals, workload, control};
  spare.clear();
  for (auto text = plan.notices.begin(); hooks.notice && text != plan.notices.end(); ++text) {
    if (std::find(plan.notices.begin(), text, *text) == text) hooks.notice(*text);
  }
  Outcome outcome;
  try {
    outcome = session->run(sink);
  } catch (...) {
    session.reset();
    workload.end(signals, /*was_cut_short=*/true);
    throw;
  }
  const bool was_cut_short = session->was_cut_short();
  session.reset();
  outcome.status = workload.end(signals, was_cut_short);
  if (was_cut_short && scope.launches()) kernel::warn_of_survivors(workload.family()->running(), outcome.afterwards);
  return outcome;
}

}  // namespace hodo::recorder
