#include "counting/stat_run.hpp"

#include <fmt/core.h>

#include <cstring>

#include "counting/shortfalls.hpp"
#include "counting/trial.hpp"
#include "kernel/exit_counts.hpp"

namespace hodo::counting {
namespace {

Readings readings_of(const TrialResult& trial) {
  return {trial.totals, trial.totals, trial.targets, trial.outcomes, trial.rotated};
}

results::Values totals_of(const TrialSetup& setup, const TrialResult& trial) {
  return tally(setup.set, setup.plan, readings_of(trial), select_all(trial.real_targets), trial.times);
}

/// Of one run, or of the mean of several.
results::Values checked_totals_of(const TrialSetup& setup, TrialResult& trial) {
  constexpr std::uint64_t proc_resolution_ns = 30'000'000;
  trial.times.detachment.reset();
  results::Values totals = totals_of(setup, trial);
  if (!trial.usage) return totals;
  const bool is_exact = setup.request.subject.is_command() && setup.request.inherit && !setup.request.delay;
  trial.times.detachment = Detachment::find(setup.set, totals, *trial.usage, is_exact ? 0 : proc_resolution_ns);
  return trial.times.detachment ? totals_of(setup, trial) : totals;
}

void note_detachment(results::StatResult& result, const Detachment& detachment) {
  result.ledger.add(detachment.finding());
  // Any thread or CPU may be the one that lacks the rest.
  for (results::Row& row : result.rows) {
    for (results::Count& count : row.values.counts) {
      if (count.status == results::Status::counted && !count.socket_wide) count.status = results::Status::estimated;
    }
  }
}

void add_run(TrialResult& sum, const TrialResult& run) {
  sum.totals += run.totals;
  sum.rotated |= run.rotated;
  sum.was_cut_short |= run.was_cut_short;
  sum.times.elapsed_ns += run.times.elapsed_ns;
  if (run.times.user_ns) *sum.times.user_ns += *run.times.user_ns;
  if (run.times.system_ns) *sum.times.system_ns += *run.times.system_ns;
  if (sum.usage && run.usage) *sum.usage += *run.usage;
  if (sum.exit && sum.exit->shell_code() == 0) sum.exit = run.exit;
}

void divide_into_mean(TrialResult& sum, std::uint64_t runs) {
  sum.totals.divide(runs);
  sum.times.elapsed_ns /= runs;
  if (sum.times.user_ns) *sum.times.user_ns /= runs;
  if (sum.times.system_ns) *sum.times.system_ns /= runs;
  if (sum.usage) sum.usage->divide(runs);
}

void run_in_shell(const std::string& script, const kernel::ChildOptions& options) {
  if (script.empty()) return;
  kernel::Child child = kernel::Child::hold({"/bin/sh", "-c", script}, {.signal_mask = options.signal_mask});
  child.release();
  if (const int status = child.wait().shell_code())
    throw Error{fmt::format("'{}' failed", script), fmt::format("its status is {}", status),
                "mend it, or add '|| true'"};
}

TrialResult run_between_scripts(const TrialSetup& setup, Ledger& ledger) {
  run_in_shell(setup.request.shell_before, setup.request.child);
  TrialResult trial = run_trial(setup, ledger);
  run_in_shell(setup.request.shell_after, setup.request.child);
  return trial;
}

/// The mean of the runs, each of which is also added to `result`. An interrupted run counts only if it is the first.
TrialResult run_repeatedly(const TrialSetup& setup, results::StatResult& result) {
  std::optional<TrialResult> sum;
  for (bool interrupted = false; !interrupted && result.runs.size() < setup.request.repeats;) {
    if (setup.request.before_run) setup.request.before_run();
    TrialResult run = run_between_scripts(setup, result.ledger);
    interrupted = run.interrupted;
    if (interrupted && sum) {
      sum->exit = run.exit;
      break;
    }
    result.runs.push_back({run.times.elapsed_ns, checked_totals_of(setup, run)});
    if (sum) {
      add_run(*sum, run);
    } else {
      sum = std::move(run);
    }
  }
  if (result.runs.size() < setup.request.repeats) {
    result.ledger.add({"interrupted",
                       "only {count} of {total} runs were made",
                       "",
                       {.count = result.runs.size(), .total = setup.request.repeats}});
  }
  divide_into_mean(*sum, result.runs.size());
  return std::move(*sum);
}

void add_run_spreads(results::StatResult& result) {
  for (std::size_t run = 0; run < result.runs.size(); ++run) {
    const results::Values& values = result.runs[run].values;
    add_to_spread(result.elapsed_spreads, results::Over::runs, static_cast<double>(result.runs[run].elapsed_ns), run);
    for (std::size_t i = 0; i < values.counts.size(); ++i) {
      add_to_spread(result.values.counts[i].spreads, results::Over::runs, values.counts[i].value(), run);
    }
    for (std::size_t i = 0; i < values.metrics.size(); ++i) {
      add_to_spread(result.values.metrics[i].spreads, results::Over::runs, values.metrics[i].value, run);
    }
  }
}

void note_exit(results::StatResult& result, const Subject& subject, const kernel::ExitStatus& exit) {
  result.exit_status = exit.shell_code();
  if (subject.is_command()) result.max_resident_bytes = exit.max_resident_bytes;
  if (exit.signal == 0) return;
  result.ledger.add({"command-signalled",
                     "the command was ended by signal {detail}",
                     "the counts cover it up to then",
                     {.detail = fmt::format("{} ({})", exit.signal, ::strsignal(exit.signal))}});
}

Following choose_following(const StatRequest& request) {
  if (!request.subject.is_command() || request.breakdown != Breakdown::thread || !request.inherit)
    return Following::none;
  // A timeline needs the counts of threads that are still running.
  return !request.interval && kernel::reports_counts_at_exit() ? Following::exits : Following::births;
}

results::StatResult empty_result(const EventSet& set, const StatRequest& request) {
  results::StatResult result{.command = request.subject.command,
                             .cgroup = request.subject.cgroup,
                             .target = request.subject.description(),
                             .host_wide = request.subject.is_host_wide(),
                             .job = request.job,
                             .ledger = set.ledger};
  for (const auto& [metric, group, operands] : set.metrics) {
    result.recipes.push_back({metric.name, group, metric.formula.text(), metric.is_share});
  }
  return result;
}

}  // namespace

results::StatResult run_stat(const EventSet& set, const StatRequest& wanted, const Driver& driver) {
  results::StatResult result = empty_result(set, wanted);
  kernel::SignalWatch signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD};
  StatRequest request = wanted;
  request.subject.added_children =
      kernel::settle_earlier_children(request.subject.processes, request.takes_earlier_children, result.ledger);
  request.child.signal_mask = signals.original_mask();
  request.child.descriptor_limit = kernel::descriptor_limit();
  kernel::raise_descriptor_limit();
  if (!request.on_interval)
    request.on_interval = [&](const results::Interval& next) { result.intervals.push_back(next); };

  const Subject& subject = request.subject;
  const Following following = choose_following(request);
  const Plan plan = make_plan(
      set, driver,
      {.always_rotate = request.turn_length.has_value(),
       .share_breakpoints = following != Following::exits,
       .with_clock = following == Following::exits || (!subject.is_host_wide() && is_by_cpu(request.breakdown))});
  const TrialSetup setup{set, plan, request, driver, signals, following};
  TrialResult trial = request.repeats > 1 ? run_repeatedly(setup, result) : run_between_scripts(setup, result.ledger);

  result.elapsed_ns = trial.times.elapsed_ns;
  result.was_cut_short = trial.was_cut_short && subject.is_command();
  result.user_ns = trial.times.user_ns;
  result.system_ns = trial.times.system_ns;
  result.values = checked_totals_of(setup, trial);
  result.rows = tally_rows(setup, readings_of(trial), trial.rows, result.elapsed_ns);
  add_row_spreads(result.values, result.rows);
  add_run_spreads(result);
  if (const auto detachment = std::exchange(trial.times.detachment, {})) note_detachment(result, *detachment);
  note_shortfalls(result.ledger, set, plan, trial.outcomes, totals_of(setup, trial));
  if (trial.exit) note_exit(result, subject, *trial.exit);
  return result;
}

}  // namespace hodo::counting
