#include <fmt/core.h>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/region_flags.hpp"
#include "cli/job_output.hpp"
#include "cli/perf_spellings.hpp"
#include "cli/stat_views.hpp"
#include "counting/stat_run.hpp"
#include "kernel/cpu_expression.hpp"
#include "output/counts/stat_view.hpp"
#include "probes/probed_stat.hpp"
#include "regions/launch.hpp"
#include "regions/papi.hpp"
#include "results/region_tables.hpp"

namespace hodo::cli {
namespace {

class StatCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Count events in a command, a process or the whole machine", "[FLAGS] [--] [COMMAND...]",
            "Counts events, and works out metrics from them. Each value says whether it was counted, estimated, never "
            "scheduled or unsupported. With no -e or -M it gives a summary that suits this machine.\n\n"
            "With -p, -t, -a, -C or -G, the command only sets how long to count. The result goes to standard error or "
            "-o, and the exit status is the command's.",
            "hodo stat -- make\n"
            "hodo stat -e page-faults,task-clock --per-thread -- ./server\n"
            "hodo stat --regions -M ipc -- ./marked-program\n"
            "hodo stat --probe handle_request -p 1234 --duration 10s\n"
            "hodo stat -M branches -M cache -r 10 -- ./benchmark\n"
            "hodo stat -a --per-socket -M energy -I 1s --duration 10s\n"
            "mpirun -n 4 hodo stat --format json -o stat.%h.%r.json -- ./solver"};
  }

  void declare(Flags& flags) override {
    declare_events(flags);
    declare_subject(flags);
    declare_timing(flags);
    flags.flag("--regions", regions_, "Also give the cost of each region that the command marks, for each thread");
    add_region_flags(flags, region_options_);
    add_probe_flag(flags, probes_);
    declare_output(flags);
    flags.command_line(request_.subject.command);
  }

  int run() override {
    complete_flags();
    check_flags();
    check_region_flags();
    const auto machine = events::Machine::host(event_path_);
    const events::Resolver resolver{machine};
    const auto papi_events = regions_ && event_lists().empty() ? trim(environment_value("PAPI_EVENTS")) : "";
    auto set = papi_events.empty() ? counting::make_event_set(resolver, event_lists(), groups_)
                                   : regions::papi_event_set(resolver, papi_events, groups_);
    if (lists_.empty() && groups_.empty() && !regions_ && probes_.empty()) counting::add_free_topdown(set, resolver);
    request_.job = JobRank::of_this_process();
    auto out = open_output();
    const auto view = perf_json_ ? output::stat_perf_json_view(out) : make_stat_view(out, result_.format(), perf_csv_);
    request_.on_interval = [&](const results::Interval& interval) { view->add(interval); };

    std::optional<probes::ProbedStat> probed;
    if (!probes_.empty()) probed.emplace(probes_, set, request_);
    results::StatResult result =
        regions_ ? regions::run_stat_with_regions(set, request_, region_options_) : counting::run_stat(set, request_);
    if (probed) probed->add_regions_to(result);
    view->finish(result);
    if (lists_runs_ && is_text()) {
      for (std::size_t run = 0; run < result.runs.size(); ++run)
        out.print("Run {}: {}\n", run + 1, duration_text(static_cast<double>(result.runs[run].elapsed_ns)));
    }
    if (result.regions && is_text()) {
      out.append('\n');
      results::write_region_tables(out, result,
                                   {request_.breakdown == counting::Breakdown::thread, out.terminal_width()});
    }
    out.commit();
    const int gate = report_warnings(result.ledger);
    return result.exit_status.value_or(exit_ok) != exit_ok ? *result.exit_status : gate;
  }

 private:
  static constexpr std::chrono::milliseconds millisecond{1};

  [[nodiscard]] bool is_text() const {
    return result_.format() == Format::text && perf_csv_.separator.empty() && !perf_json_;
  }

  [[nodiscard]] Output open_output() const {
    if (result_.path.empty())
      return log_fd_ == STDERR_FILENO ? Output::standard_error() : Output::of_descriptor(log_fd_);
    const std::string path = rank_file_name(result_.path, request_.job);
    return appends_ && path != "-" ? Output::appending_to(path) : Output::open(path);
  }

  void declare_events(Flags& flags) {
    flags.flag("-n,--null", [this] { lists_.emplace_back("duration_time"); }, "Count nothing but the time");
    flags.option("-e,--event", "EVENTS", lists_, "Count these, as 'hodo list' names them; may be repeated");
    add_groups_flag(flags, groups_);
    flags.flag(
        "-d,--detailed", [this] { ++detail_; },
        "Also count loads and misses of the first and last caches; twice, of code and TLBs; thrice, prefetches");
    flags.flag("--topdown", [this] { groups_.emplace_back("topdown"); }, "The same as -M topdown");
    flags.duration("--rotate", request_.turn_length, millisecond,
                   "Give each group turns this long, even if all would fit at once (default: 50ms, if they do not)");
    add_event_path_flag(flags, event_path_);
  }

  void declare_subject(Flags& flags) {
    auto& subject = request_.subject;
    flags.option("-p,--pid", "PIDS", subject.processes, "Count these running processes, with all their threads");
    flags.option("-t,--tid", "TIDS", subject.threads, "Count these running threads");
    flags.flag("-a,--all-cpus", subject.all_cpus, "Count everything on every CPU (the default with no command)");
    flags.option("-C,--cpu", "CPUS", subject.cpus, "Count everything on these CPUs");
    flags.option("-G,--cgroup", "NAME", subject.cgroup, "Count the tasks of this cgroup");
    flags.flag("-i,--no-inherit", request_.inherit, "Leave out threads and processes that start later", false);
    add_children_flags(flags, request_.waits_for_children, request_.takes_earlier_children);
    flags.option("--pin", "CPUS", request_.child.cpus, "Run the command on these CPUs only");
    flags.option(
        "--pin-threads", "CPUS",
        [this](const std::string& text) { request_.thread_cpus = kernel::parse_cpu_expression(text); },
        "Give each thread the next of these CPUs: a list, or as in S0:0-3 and E:N:2");

    using enum counting::Breakdown;
    const auto by = [this](counting::Breakdown breakdown) {
      return [this, breakdown] { request_.breakdown = breakdown; };
    };
    flags.flag("--per-thread", by(thread), "Give a row for each thread");
    flags.flag("-A,--per-cpu,--no-aggr", by(cpu), "Give a row for each CPU");
    flags.flag("--per-core", by(core), "Give a row for each core");
    flags.flag("--per-die", by(die), "Give a row for each die");
    flags.flag("--per-socket", by(socket), "Give a row for each socket");
  }

  void declare_timing(Flags& flags) {
    flags.duration("-I,--interval-print", request_.interval, millisecond,
                   "Give a timeline with this step, such as 100ms");
    flags.option("--interval-count", "N", request_.interval_count, "Stop after this many steps");
    flags.duration("--duration,--timeout", request_.duration, millisecond, "Stop after this long, and end the command");
    flags.duration("-D,--delay", request_.delay, millisecond, "Wait this long before counting");
    flags.bounded("-r,--repeat", "N", request_.repeats, {1, 100'000},
                  "Run N times; give means and 95% confidence intervals");
    flags.option("--pre", "SCRIPT", request_.shell_before, "Run this in a shell before each run, uncounted");
    flags.option("--post", "SCRIPT", request_.shell_after, "The same, after each run");
  }

  void declare_output(Flags& flags) {
    flags.output_file("-o,--output", result_.path,
                      "Write here, not to standard error; %h is the host, %r the rank and %p the process id");
    result_.declare_format(flags);
    flags.flag("--append", appends_, "With -o, add to the file");
    flags.bounded("--log-fd", "FD", log_fd_, {1, 1 << 20}, "Write to this descriptor");
    flags.flag("--table", lists_runs_, "With -r, also list each run's time");
    flags.flag("-j,--json-output", perf_json_, "Write perf's lines of JSON");
    flags.option("-x,--field-separator", "TEXT", perf_csv_.separator, "Write perf's CSV with this separator");
    flags.flag("--summary", perf_csv_.summary, "With -x and -I, also write the totals");
    add_strict_flag(flags, strict_);
  }

  static void refuse_if(bool wrong, const std::string& problem, const std::string& remedy) {
    if (wrong) throw UsageError{problem, "", remedy};
  }

  /// What some flags imply for others.
  void complete_flags() {
    auto& subject = request_.subject;
    subject.all_cpus |= subject.command.empty() && subject.is_command();
    if (request_.delay && request_.delay->count() == 0) request_.delay.reset();
    if (const auto& cpus = request_.thread_cpus; !cpus.empty()) {
      refuse_if(subject.command.empty() || !request_.child.cpus.empty(),
                "--pin-threads needs a command, and cannot go with --pin", "");
      request_.child.cpus = {cpus.front()};
      // OpenMP's own binding would move each new thread back to the first one's CPU.
      request_.child.environment.emplace_back("OMP_PROC_BIND=false");
      request_.child.environment.emplace_back("KMP_AFFINITY=disabled");
      // OpenMP would start as many threads as its first one has CPUs.
      if (std::getenv("OMP_NUM_THREADS") == nullptr)
        request_.child.environment.push_back(fmt::format("OMP_NUM_THREADS={}", cpus.size()));
    }
    if (perf_csv_.separator == "\\t") perf_csv_.separator = "\t";
    perf_csv_.cgroup = subject.cgroup;
    if (!regions_) return;
    region_options_.turn = request_.turn_length.value_or(std::chrono::nanoseconds{});
  }

  void check_flags() const {
    const auto& subject = request_.subject;
    const bool per_thread = request_.breakdown == counting::Breakdown::thread;
    const bool repeated = request_.repeats > 1;

    refuse_if(subject.is_attached() && subject.is_host_wide(), "-p and -t cannot go with -a, -C or -G",
              "count either threads or CPUs; -p with --per-cpu splits a process's counts by CPU");
    refuse_if(per_thread && subject.is_host_wide(), "--per-thread needs a command, -p or -t", "use --per-cpu for CPUs");
    refuse_if(repeated && (request_.interval || per_thread || subject.is_attached()),
              "--repeat cannot go with -I, --per-thread, -p or -t", "their rows would differ from run to run");
    refuse_if(repeated && subject.command.empty() && !request_.duration, "--repeat needs a command or --duration", "");
    refuse_if(!request_.child.cpus.empty() && subject.command.empty(), "--pin needs a command", "");
    refuse_if(request_.interval_count && (!request_.interval || *request_.interval_count == 0),
              "--interval-count needs -I and a number above 0", "");
    refuse_if(!perf_csv_.separator.empty() && result_.chosen_format == Format::json, "-x cannot go with --format json",
              "");
    refuse_if(perf_json_ && (!perf_csv_.separator.empty() || result_.chosen_format || regions_ || !probes_.empty()),
              "-j cannot go with -x, --format, --regions or --probe", "use --format json");
    refuse_if(log_fd_ != STDERR_FILENO && !result_.path.empty(), "--log-fd cannot go with -o", "choose one");
    for (const auto& period : {request_.interval, request_.turn_length, request_.duration}) {
      refuse_if(period && *period < millisecond, "-I, --rotate and --duration must be at least 1ms",
                "a number with no unit counts milliseconds; write 0.5s for half a second");
    }
  }

  void check_region_flags() const {
    refuse_if(
        !regions_ && (!region_options_.threads.empty() || region_options_.split_idle || region_options_.always_read),
        "--threads, --split-idle and --always-read need --regions", "");
    refuse_if(!probes_.empty() && !request_.subject.cgroup.empty(), "--probe cannot go with -G",
              "name the processes with -p");
    if (!regions_) return;
    refuse_if(request_.subject.command.empty() || request_.subject.is_attached(), "--regions needs a command",
              "for a running program, use 'hodo regions start -p PID'");
    refuse_if(request_.delay.has_value(), "--regions cannot go with --delay",
              "use 'hodo regions start' when the time comes");
  }

  [[nodiscard]] std::vector<std::string> event_lists() const {
    if (detail_ == 0) return lists_;
    auto lists = lists_;
    if (lists.empty())
      lists.emplace_back("task-clock,context-switches,page-faults,cycles,instructions,branches,branch-misses");
    lists.emplace_back("L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses");
    if (detail_ > 1)
      lists.emplace_back(
          "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses");
    if (detail_ > 2) lists.emplace_back("L1-dcache-prefetches,L1-dcache-prefetch-misses");
    return lists;
  }

  /// Standard error takes no prose while a script is reading data from it. JSON and our CSV hold the warnings, and
  /// perf's CSV takes comments for those that its fields do not show.
  [[nodiscard]] int report_warnings(const Ledger& ledger) const {
    const bool is_on_stderr = result_.path.empty() ? log_fd_ == STDERR_FILENO : result_.path == "/dev/stderr";
    if (is_text() || !is_on_stderr) return finish(ledger, strict_);
    if (!perf_csv_.separator.empty()) {
      auto out = Output::standard_error();
      output::write_perf_csv_comments(out, ledger);
      out.commit();
    }
    return gate_status(ledger, strict_);
  }

  counting::StatRequest request_;
  std::vector<std::string> lists_;
  std::vector<std::string> groups_;
  std::vector<std::string> probes_;
  std::string event_path_;
  ResultFlags result_;
  output::PerfCsvOptions perf_csv_;
  regions::Options region_options_;
  int log_fd_ = STDERR_FILENO;
  bool appends_ = false;
  bool lists_runs_ = false;
  bool perf_json_ = false;
  bool regions_ = false;
  int detail_ = 0;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_stat_command() { return std::make_unique<StatCommand>(); }

}  // namespace hodo::cli
