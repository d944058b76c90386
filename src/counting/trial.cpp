#include "counting/trial.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/core/arithmetic.hpp"
#include "base/core/error.hpp"
#include "kernel/tracer.hpp"

namespace hodo::counting {
namespace {

using Clock = Ending::Clock;
using Duration = StatRequest::Duration;

constexpr Duration default_turn_length = std::chrono::milliseconds{50};
constexpr Duration census_period = std::chrono::milliseconds{100};
constexpr int attach_attempts = 3;

std::uint64_t nanoseconds_between(Clock::time_point earlier, Clock::time_point later) {
  return static_cast<std::uint64_t>((later - earlier).count());
}

/// A deadline that recurs. Deadlines that were missed are skipped.
class PeriodicDeadline {
 public:
  PeriodicDeadline(Clock::time_point start, std::optional<Duration> period)
      : period_{period.value_or(Duration{})}, next_{period ? start + *period : Clock::time_point::max()} {}

  [[nodiscard]] Clock::time_point next() const { return next_; }
  bool take(Clock::time_point now) {
    if (now < next_) return false;
    next_ += period_ * ((now - next_) / period_ + 1);
    return true;
  }

 private:
  Duration period_;
  Clock::time_point next_;
};

class Trial final : private kernel::Tracer::Observer {
 public:
  Trial(const TrialSetup& setup, Ledger& ledger)
      : setup_{setup}, request_{setup.request}, subject_{setup.request.subject}, ledger_{ledger} {
    if (!subject_.command.empty()) child_ = &family_.emplace(subject_.command, request_.child).command();
    if (!subject_.cgroup.empty()) cgroup_ = open_cgroup(subject_.cgroup);
    open_counters();
    require_something_open();
    ending_.emplace(subject_, family_ ? &*family_ : nullptr, request_.waits_for_children, setup.signals);
    if (kernel::Attendant* attendant = request_.attendant) {
      attendant->open(child_ != nullptr ? child_->pid() : -1, CLOCK_MONOTONIC);
      ending_->also_attend({attendant->fd()}, [attendant] { attendant->attend(); });
    }
    if (setup.following == Following::births || !request_.thread_cpus.empty()) trace_child();
    if (follows_exits()) {
      ending_->also_attend(exits_.emplace(*collector_, child_->pid()).descriptors(), [this] { exits_->drain(); });
      return;
    }
    rows_ = lay_out_rows(collector_->targets(), request_.breakdown, setup.driver);
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (rows_[row].row.thread) live_rows_[*rows_[row].row.thread] = row;
    }
  }

  TrialResult run() {
    begin();
    count_until_the_end();
    const auto stopped = Clock::now();
    collector_->stop();
    if (request_.attendant != nullptr) request_.attendant->finish(ledger_);
    look_for_new_threads();
    refresh_thread_names();
    TrialResult trial{.totals = collector_->read(),
                      .targets = collector_->targets(),
                      .outcomes = collector_->outcomes(),
                      .rotated = collector_->has_rotated(),
                      .real_targets = collector_->targets().size(),
                      .rows = rows_,
                      .times = {nanoseconds_between(started_, stopped)},
                      .interrupted = ending_->interrupted()};
    if (request_.interval && intervals_ != request_.interval_count) close_interval(stopped);
    if (child_) reap(trial);
    if (attached_) {
      trial.usage = attached_->look();
      trial.usage->tasks_started = machine_time().tasks_started - usage_at_start_.tasks_started;
    }
    if (exits_) add_thread_rows(trial);
    // Births are reported in no particular order.
    const auto by_id = [](const RowLayout& left, const RowLayout& right) { return left.row.thread < right.row.thread; };
    if (setup_.following == Following::births) std::sort(trial.rows.begin() + 1, trial.rows.end(), by_id);
    return trial;
  }

 private:
  [[nodiscard]] bool follows_exits() const { return setup_.following == Following::exits; }

  void trace_child() {
    tracer_.emplace(static_cast<Observer&>(*this), kernel::Tracer::Options{.own_child = child_->pid()});
    if (const int code = tracer_->seize(child_->pid())) {
      throw system_error("cannot follow the command's threads with ptrace", code,
                         "detach any debugger, or start the program first and use -p");
    }
    ending_->also_attend({}, [this] { tracer_->service(); });
    ending_->leave_orphans_to_tracer();
  }

  /// A thread that cannot be pinned has ended, or its CPU has gone.
  void pin(pid_t tid) {
    const Pid process = process_of(Tid{tid}).value_or(Pid{tid});
    if (raw(process) == tid) later_threads_.erase(raw(process));
    const std::size_t number = raw(process) == tid ? 0 : ++later_threads_[raw(process)];
    static_cast<void>(kernel::pin_thread(tid, {&request_.thread_cpus[number % request_.thread_cpus.size()], 1}));
  }

  void started(pid_t tid) override {
    if (!request_.thread_cpus.empty()) pin(tid);
    if (setup_.following != Following::births) return;
    live_rows_[tid] = rows_.size();
    rows_.push_back({thread_row(tid, ""), {{collector_->add_target({kernel::Target::thread(tid)})}}});
  }

  /// The thread keeps its counters and its row.
  void renamed(pid_t from, pid_t to) override {
    ended(to);
    if (const auto live = live_rows_.extract(from)) live_rows_[to] = live.mapped();
  }

  void ended(pid_t tid) override {
    const auto live = live_rows_.extract(tid);
    if (!live) return;
    name_row(live.mapped(), kernel::thread_name(tid));
    collector_->retire(rows_[live.mapped()].selection.targets.front());
  }

  void name_row(std::size_t row, std::string_view name) { rows_[row].row = thread_row(*rows_[row].row.thread, name); }

  [[nodiscard]] bool may_fold_threads() const {
    return !subject_.processes.empty() && request_.breakdown == Breakdown::thread && request_.inherit;
  }

  /// A thread that starts after we attach inherits its parent's counters, and so has no row of its own.
  void look_for_new_threads() {
    if (!may_fold_threads() || ledger_.has("threads-not-separated")) return;
    for (const int pid : subject_.processes) {
      const auto threads = kernel::threads_of(pid);
      if (std::all_of(threads.begin(), threads.end(), [this](pid_t tid) { return live_rows_.contains(tid); })) continue;
      return ledger_.add({"threads-not-separated",
                          "threads that started after we attached are counted in the rows of those that started them",
                          "the totals are right; launch the program under 'hodo stat' for a row each"});
    }
  }

  /// Threads rename themselves, and exec renames them too.
  void refresh_thread_names() {
    for (const auto& [tid, row] : live_rows_) {
      if (const auto name = kernel::thread_name(tid); !name.empty()) name_row(row, name);
    }
  }

  [[nodiscard]] std::vector<CountTarget> choose_targets(const std::vector<pid_t>& threads) const {
    std::vector<CountTarget> targets;
    const bool by_cpu = subject_.is_host_wide() || is_by_cpu(request_.breakdown) || follows_exits();
    const std::vector<int> cpus = by_cpu ? subject_.list_cpus() : std::vector{-1};
    for (const int cpu : cpus) {
      for (const pid_t tid : threads) targets.push_back({{tid, cpu, cgroup_.get()}});
    }
    // The first rank of a host counts all of its sockets, so the others need not agree among themselves.
    if (request_.job.local_rank.value_or(0) == 0) {
      const bool in_job = request_.job.size.value_or(1) > 1;
      const auto shared = socket_targets(setup_.plan, in_job ? std::vector<int>{} : subject_.cpus, setup_.driver);
      targets.insert(targets.end(), shared.begin(), shared.end());
    }
    return targets;
  }

  void open_at(const std::vector<pid_t>& threads) {
    collector_.emplace(
        setup_.set, setup_.plan, choose_targets(threads), setup_.driver,
        OpenOptions{.inherit = request_.inherit && subject_.threads.empty() && setup_.following != Following::births,
                    .start_on_exec = subject_.is_command() && !request_.delay,
                    .report_exits = follows_exits()});
  }

  void open_counters() {
    if (!subject_.is_attached()) return open_at({subject_.is_command() ? child_->pid() : -1});
    // A thread born while we attach may have inherited counters or not, so only starting again is sure.
    for (int attempt = 0; attempt < attach_attempts; ++attempt) {
      const auto before = subject_.list_threads();
      open_at(before);
      const auto after = subject_.list_threads();
      if (std::includes(before.begin(), before.end(), after.begin(), after.end())) return;
    }
    ledger_.add({"threads-missed", "the process started threads while we attached, and those may not be counted",
                 "launch it under 'hodo stat', or measure its cgroup"});
  }

  /// A command's summary is worth having without counters. Being locked out of anything else is no result.
  void require_something_open() const {
    const auto& outcomes = collector_->outcomes();
    std::optional<std::size_t> refused;
    for (std::size_t slot = outcomes.size(); slot-- > 0;) {
      if (!setup_.plan.slots[slot].event) continue;
      if (outcomes[slot].opened) return;
      using enum kernel::FailureKind;
      const auto kind = outcomes[slot].failure ? outcomes[slot].failure->kind : other;
      if (kind == paranoid || kind == not_permitted || kind == blocked) refused = slot;
    }
    if (!refused || subject_.is_command()) return;
    throw outcomes[*refused].failure->to_error(setup_.set.events[*setup_.plan.slots[*refused].event].name);
  }

  void wait_until(Clock::time_point deadline) {
    ending_->wait_until(deadline == Clock::time_point::max() ? std::nullopt : std::optional{deadline});
  }

  void release_child() {
    const auto attend = [this] {
      if (tracer_) tracer_->service();
    };
    if (request_.attendant != nullptr && subject_.is_command()) return request_.attendant->release(*child_, attend);
    child_->release(attend);
  }

  void begin() {
    if (request_.delay) {
      if (child_) release_child();
      const auto deadline = Clock::now() + *request_.delay;
      while (!ending_->reached() && Clock::now() < deadline) wait_until(deadline);
      if (ending_->reached()) ledger_.add({"nothing-measured", "it ended before the delay did", "use a shorter delay"});
    }
    collector_->start();
    if (request_.attendant != nullptr && (request_.delay || !subject_.is_command()))
      request_.attendant->set_enabled(true);
    if (!subject_.processes.empty() && request_.inherit) {
      attached_.emplace(subject_.processes, /*with_switches=*/true);
      usage_at_start_.tasks_started = machine_time().tasks_started;
    } else if (subject_.is_command() && request_.delay) {
      usage_at_start_ = followed_usage();
    }
    interval_start_ = started_ = Clock::now();
    if (child_ && !request_.delay) release_child();
  }

  [[nodiscard]] std::optional<Duration> turn_length() const {
    if (setup_.plan.turns == 1) return std::nullopt;
    // Every group should get a turn in each interval.
    const Duration share = request_.interval.value_or(Duration::max()) / setup_.plan.turns;
    return request_.turn_length.value_or(
        std::clamp<Duration>(share, std::chrono::milliseconds{1}, default_turn_length));
  }

  void count_until_the_end() {
    PeriodicDeadline time_up{started_, request_.duration};
    PeriodicDeadline interval{started_, request_.interval};
    PeriodicDeadline turn{started_, turn_length()};
    PeriodicDeadline census{started_, may_fold_threads() || attached_ ? std::optional{census_period} : std::nullopt};
    while (!ending_->reached()) {
      wait_until(std::min({time_up.next(), interval.next(), turn.next(), census.next()}));
      const auto now = Clock::now();
      if (ending_->reached() || time_up.take(now)) return;
      if (interval.take(now)) {
        try {
          close_interval(now);
        } catch (const Error&) {
          if (child_)
            ending_->terminate_command(ledger_);  // The timeline cannot be written, but the command may tidy up.
          throw;
        }
        if (intervals_ == request_.interval_count) return;
      }
      if (turn.take(now)) collector_->next_turn();
      if (!census.take(now)) continue;
      look_for_new_threads();
      if (attached_) attached_->look();
    }
  }

  /// A long timeline of short threads must not repeat every one that has ended.
  [[nodiscard]] std::vector<RowLayout> rows_in(const Snapshot& change) const {
    std::vector<RowLayout> rows;
    std::copy_if(rows_.begin(), rows_.end(), std::back_inserter(rows), [&](const RowLayout& layout) {
      if (!layout.row.thread || live_rows_.contains(*layout.row.thread)) return true;
      const auto cells = change.at(layout.selection.targets.front());
      return std::any_of(cells.begin(), cells.end(), [](const Cell& cell) { return cell.time_enabled_ns > 0; });
    });
    return rows;
  }

  void close_interval(Clock::time_point now) {
    const Snapshot& latest = collector_->read();
    refresh_thread_names();
    const Snapshot change = latest.since(interval_base_);
    const Readings readings{change, latest, collector_->targets(), collector_->outcomes(), collector_->has_rotated()};
    const std::uint64_t duration_ns = nanoseconds_between(interval_start_, now);
    request_.on_interval({nanoseconds_between(started_, now), duration_ns,
                          tally(setup_.set, setup_.plan, readings, select_all(readings.targets.size()), {duration_ns}),
                          tally_rows(setup_, readings, rows_in(change), duration_ns)});
    interval_base_ = latest;
    interval_start_ = now;
    ++intervals_;
  }

  /// Of all that the counters are meant to follow. Without inheritance, call it before the command is collected.
  [[nodiscard]] kernel::Usage followed_usage() {
    if (request_.inherit) return family_->usage();
    return {.time = process_facts(Pid{child_->pid()}, /*first_thread_only=*/true).value_or(ProcessFacts{}).own};
  }

  /// Each exec names a process after its file.
  [[nodiscard]] bool has_first_name(const ProcessFacts& command) const {
    constexpr std::size_t longest_name = 15;
    const std::string& path = subject_.command.front();
    return command.name == path.substr(path.rfind('/') + 1, longest_name);
  }

  void reap(TrialResult& trial) {
    const bool cut_short = trial.was_cut_short = !ending_->reached();
    // Only a command that has run for a while can have been woken often.
    const bool is_long = trial.times.elapsed_ns > 2'000'000;
    const auto command = is_long ? process_facts(Pid{child_->pid()}) : std::nullopt;
    kernel::Usage followed = followed_usage();
    followed.is_of_one_program =
        command && has_first_name(*command) && command->own_minor_faults == followed.minor_faults;
    // What a command does when it is told to end has not been counted.
    const kernel::Usage usage = request_.inherit ? followed : family_->usage();
    if (cut_short || ending_->interrupted()) ending_->terminate_command(ledger_);
    trial.exit = child_->wait();
    // The command did nothing wrong in dying of our own signal.
    if (cut_short && (trial.exit->signal == SIGTERM || trial.exit->signal == SIGKILL)) trial.exit->signal = 0;
    if (!subject_.is_command()) return;
    if (request_.inherit) kernel::warn_of_survivors(family_->survivors(), ledger_);
    trial.usage = followed;
    if (request_.delay)
      trial.usage = {.time = followed.time.since(usage_at_start_.time), .tasks_started = followed.tasks_started};
    const kernel::Usage last = cut_short ? family_->usage() : usage;
    // Those of ended threads and children come out only when their process is collected.
    trial.usage->context_switches = less_by(last.context_switches, usage_at_start_.context_switches);
    trial.times.user_ns = last.time.user_ns;
    trial.times.system_ns = last.time.system_ns;
  }

  void add_thread_rows(TrialResult& trial) {
    for (const auto& thread : exits_->finish(ledger_)) {
      RowLayout& layout = trial.rows.emplace_back(RowLayout{thread_row(thread.tid, thread.name), {}});
      for (const auto& [target, cells] : thread.cells) {
        layout.selection.targets.push_back(trial.targets.size());
        trial.targets.push_back(collector_->targets()[target]);
        trial.totals.add_target(cells);
      }
    }
  }

  const TrialSetup& setup_;
  const StatRequest& request_;
  const Subject& subject_;
  Ledger& ledger_;
  std::optional<kernel::Family> family_;
  kernel::Child* child_ = nullptr;
  /// Before the counters, because letting threads go takes a descriptor, and those may have taken the last.
  std::optional<kernel::Tracer> tracer_;
  UniqueFd cgroup_;
  std::optional<Collector> collector_;
  std::optional<ThreadExits> exits_;
  std::optional<Ending> ending_;
  std::vector<RowLayout> rows_;
  std::unordered_map<pid_t, std::size_t> live_rows_;
  std::unordered_map<pid_t, std::size_t> later_threads_;  ///< How many each process has started.
  std::optional<kernel::AttachedTime> attached_;
  kernel::Usage usage_at_start_;
  Clock::time_point started_;
  Clock::time_point interval_start_;
  Snapshot interval_base_;
  std::uint64_t intervals_ = 0;
};

}  // namespace

TrialResult run_trial(const TrialSetup& setup, Ledger& ledger) { return Trial{setup, ledger}.run(); }

std::vector<results::Row> tally_rows(const TrialSetup& setup, const Readings& readings,
                                     const std::vector<RowLayout>& layouts, std::uint64_t elapsed_ns) {
  std::vector<results::Row> rows;
  rows.reserve(layouts.size());
  for (const RowLayout& layout : layouts) {
    rows.push_back(layout.row);
    rows.back().values = tally(setup.set, setup.plan, readings, layout.selection, {elapsed_ns});
  }
  return rows;
}

}  // namespace hodo::counting
