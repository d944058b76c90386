#include <fmt/core.h>

#include <climits>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/commands/regions_top.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/region_flags.hpp"
#include "cli/stat_views.hpp"
#include "output/counts/stat_view.hpp"
#include "regions/control/remote.hpp"
#include "results/region_tables.hpp"

namespace hodo::cli {
namespace {

class RegionsCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        "Start, stop and show the measuring of a running program's regions", "start|stop|show|clear|top -p PID [FLAGS]",
        "Controls a program that uses HODO_REGION and has opted in, by calling hodo::regions::allow_control() or "
        "through HODO_REGIONS_CONTROL=1. Only its own user and root can.\n\n"
        "'start' begins measuring and returns; with the same events as before it adds to the earlier results. 'show' "
        "prints the totals so far, 'stop' ends measuring and keeps them, and 'clear' drops them.\n\n"
        "'top' is a table that refreshes. If nothing is being measured it starts, and stops again when it ends; "
        "with -e or -M it always does. Keys: q quits, a switches between the last interval and all time, t shows "
        "threads.",
        "hodo regions start -p 1234 -e task-clock,page-faults --threads 'worker*'\n"
        "hodo regions show -p 1234 --format json\n"
        "hodo regions start -p 1234 -M ipc --timeout 5s --wait\n"
        "hodo regions top -p 1234"};
  }

  void declare(Flags& flags) override {
    using namespace std::chrono_literals;
    flags.operands(words_);
    flags.option("-p,--pid", "PID", pid_, "The process");
    flags.option("-e,--event", "EVENTS", lists_, "Count these; may be repeated");
    add_groups_flag(flags, groups_);
    add_event_path_flag(flags, event_path_);
    add_region_flags(flags, options_);
    flags.option(
        "-t,--tid", "TIDS",
        [this](const std::string& text) {
          for (const auto tid : split(text, ","))
            options_.threads += fmt::format("{}tid={}", options_.threads.empty() ? "" : ",", tid);
        },
        "Measure the threads with these ids only");
    flags.duration("--timeout", timeout_, 1s, "Stop measuring after this long, such as 5s");
    flags.duration("--rotate", turn_, 1ms,
                   "How long each set of events counts, if they do not all fit (default: 10ms)");
    flags.flag("--wait", waits_, "With start: wait for the timeout or Ctrl-C, then stop and show");
    flags.flag("--per-thread", per_thread_, "Give each thread's counts and metrics in the text too");
    flags.duration("-d,--delay", delay_, 1s, "With top: the time between refreshes (default: 1s)");
    flags.option("-n,--iterations", "N", iterations_, "With top: end after this many refreshes");
    result_.declare(flags);
    add_strict_flag(flags, strict_);
  }

  int run() override {
    const std::string action = check_usage();
    regions::RemoteProcess process{pid()};
    if (action == "top") return top(process);
    if (action == "start") return waits_ ? start_and_wait(process) : finish(start(process), strict_);
    if (action == "show") {
      auto out = result_.open();
      process.refresh();
      return show(out, process, process.is_measuring());
    }
    action == "stop" ? process.stop() : process.clear();
    return exit_ok;
  }

 private:
  [[nodiscard]] Pid pid() const { return Pid{static_cast<pid_t>(*pid_)}; }
  [[nodiscard]] bool chooses_what_to_measure() const {
    return !lists_.empty() || !groups_.empty() || !options_.threads.empty() || options_.split_idle ||
           options_.always_read || timeout_ || turn_;
  }

  [[nodiscard]] std::string check_usage() const {
    const std::string action = words_.size() == 1 ? words_[0] : "";
    const bool starts = action == "start" || action == "top";
    if (!starts && action != "stop" && action != "show" && action != "clear") {
      throw UsageError{"say one of start, stop, show, clear and top", ""};
    }
    if (!pid_ || *pid_ == 0 || *pid_ > INT_MAX) throw UsageError{"-p must give the id of a process", ""};
    if (!starts && chooses_what_to_measure()) {
      throw UsageError{fmt::format("'{}' takes no events, threads or times", action), "",
                       "give them to 'hodo regions start'"};
    }
    for (const auto& time : {timeout_, turn_, delay_}) {
      if (time && *time < std::chrono::milliseconds{1})
        throw UsageError{"--timeout, --rotate and --delay must be at least 1ms", ""};
    }
    if (action == "top" && (result_.format() != Format::text || !result_.path.empty())) {
      throw UsageError{"'top' writes only text, to standard output", "", "use 'hodo regions show'"};
    }
    return action;
  }

  Ledger start(regions::RemoteProcess& process) {
    options_.timeout = timeout_.value_or(std::chrono::nanoseconds{});
    options_.turn = turn_.value_or(std::chrono::nanoseconds{});
    const auto machine = events::Machine::host(event_path_);
    return process.start(counting::make_event_set(events::Resolver{machine}, lists_, groups_), options_);
  }

  int start_and_wait(regions::RemoteProcess& process) {
    auto out = result_.open();
    LiveWait wait{pid()};
    (void)start(process);  // The results repeat its warnings.
    auto cause = LiveWait::Cause::time;
    while (process.is_measuring() && cause == LiveWait::Cause::time) {
      cause = wait.at_most(std::chrono::milliseconds{20});
    }
    if (cause == LiveWait::Cause::interrupt) process.stop();
    return show(out, process, false);
  }

  [[nodiscard]] int show(Output& out, const regions::RemoteProcess& process, bool is_measuring) const {
    results::StatResult result = process.results();
    result.still_measuring = is_measuring;
    return deliver(out, result.ledger, strict_, [&] {
      if (result_.format() != Format::text) return make_stat_view(out, result_.format())->finish(result);
      out.print("Regions of {}, over {}{}\n\n", printable(result.target),
                duration_text(static_cast<double>(result.elapsed_ns)),
                is_measuring ? " so far: it is still being measured" : "");
      results::write_region_tables(out, result, {per_thread_, out.terminal_width()});
    });
  }

  int top(regions::RemoteProcess& process) {
    LiveWait wait{pid()};
    process.refresh();
    const bool starts = !process.is_measuring() || chooses_what_to_measure();
    if (starts) (void)start(process);
    bool is_alive = true;
    try {
      is_alive = watch_regions(process, wait, {delay_.value_or(std::chrono::seconds{1}), iterations_, per_thread_});
    } catch (const Error&) {
      if (starts) process.stop();
      throw;
    }
    if (starts && is_alive) process.stop();
    return finish(process.results().ledger, strict_);
  }

  std::vector<std::string> words_;
  std::optional<std::uint64_t> pid_;
  std::vector<std::string> lists_;
  std::vector<std::string> groups_;
  std::string event_path_;
  regions::Options options_;
  std::optional<std::chrono::nanoseconds> timeout_;
  std::optional<std::chrono::nanoseconds> turn_;
  std::optional<std::chrono::nanoseconds> delay_;
  std::uint64_t iterations_ = 0;
  ResultFlags result_;
  bool waits_ = false;
  bool per_thread_ = false;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_regions_command() { return std::make_unique<RegionsCommand>(); }

}  // namespace hodo::cli
