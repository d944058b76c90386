#include <fmt/core.h>
#include <poll.h>

#include <climits>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/region_flags.hpp"
#include "cli/screen.hpp"
#include "counting/result_csv.hpp"
#include "counting/result_json.hpp"
#include "kernel/child.hpp"
#include "kernel/signals.hpp"
#include "regions/remote.hpp"
#include "regions/tables.hpp"

namespace hodo::cli {
namespace {

/// Sleeps until the time is up, a key is pressed, the process ends or the user interrupts.
class LiveWait {
 public:
  enum class Cause : std::uint8_t { time, key, process_ended, interrupt };

  explicit LiveWait(Pid pid) : process_{kernel::open_pidfd(raw(pid))} {}

  Cause until(std::chrono::steady_clock::time_point deadline, int key_fd = -1) {
    std::array<pollfd, 3> sources{{{signals_.fd(), POLLIN, 0}, {process_.get(), POLLIN, 0}, {key_fd, POLLIN, 0}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
    ::poll(sources.data(), sources.size(), static_cast<int>(std::clamp<long>(left, 0, INT_MAX)));
    if (sources[0].revents != 0) return Cause::interrupt;
    if (sources[1].revents != 0) return Cause::process_ended;
    return sources[2].revents != 0 ? Cause::key : Cause::time;
  }

 private:
  kernel::SignalWatch signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
  UniqueFd process_;
};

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
    flags.option(
        "-M,--metrics", "GROUP",
        [this](const std::string& text) {
          for (const auto name : split(text, ",")) groups_.emplace_back(name);
        },
        "Measure a metric group, by name or file; may be repeated");
    flags.option("--event-path", "DIR", event_path_, "Read Intel's event files from here (default: $HODO_EVENT_PATH)");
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
    add_output_flag(flags, output_path_);
    add_format_flag(flags, format_);
    add_strict_flag(flags, strict_);
  }

  int run() override {
    const std::string action = check_usage();
    regions::RemoteProcess process{pid()};
    if (action == "top") return top(process);
    if (action == "start") return waits_ ? start_and_wait(process) : finish(start(process), strict_);
    if (action == "show") {
      process.refresh();
      return show(process, process.is_measuring());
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
    if (action == "top" && (format_ != Format::text || !output_path_.empty())) {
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
    LiveWait wait{pid()};
    (void)start(process);
    auto cause = LiveWait::Cause::time;
    while (process.is_measuring() && cause == LiveWait::Cause::time) {
      cause = wait.until(std::chrono::steady_clock::now() + std::chrono::milliseconds{20});
    }
    if (cause == LiveWait::Cause::interrupt) process.stop();
    return show(process, false);
  }

  [[nodiscard]] int show(const regions::RemoteProcess& process, bool is_measuring) const {
    counting::StatResult result = process.results();
    result.still_measuring = is_measuring;
    auto out = Output::open(output_path_);
    if (format_ == Format::json) {
      counting::write_result_json(out, result);
    } else if (format_ == Format::csv) {
      counting::write_csv_heading(out);
      counting::write_csv_rows(out, result);
    } else {
      out.print("Regions of {}, over {}{}\n\n", result.target, duration_text(static_cast<double>(result.elapsed_ns)),
                is_measuring ? " so far: it is still being measured" : "");
      regions::write_region_tables(out, result, {per_thread_, out.terminal_width()});
    }
    out.commit();
    return finish(result.ledger, strict_);
  }

  int top(regions::RemoteProcess& process) {
    LiveWait wait{pid()};
    process.refresh();
    const bool starts = !process.is_measuring() || chooses_what_to_measure();
    if (starts) (void)start(process);
    bool is_alive = true;
    try {
      is_alive = watch(process, wait);
    } catch (const ClosedPipe&) {
      if (starts) process.stop();
      throw;
    }
    if (starts && is_alive) process.stop();
    return finish(process.results().ledger, strict_);
  }

  /// Returns false if the process has ended.
  bool watch(regions::RemoteProcess& process, LiveWait& wait) {
    const auto delay = delay_.value_or(std::chrono::seconds{1});
    Screen screen;
    counting::StatResult total = process.results();
    counting::StatResult recent = total;
    bool all_time = false;
    auto next = std::chrono::steady_clock::now() + delay;
    for (std::uint64_t frames = 0; iterations_ == 0 || frames < iterations_;) {
      if (screen.is_terminal()) draw(screen, all_time ? total : recent, all_time);
      auto cause = wait.until(next, screen.key_fd());
      if (cause == LiveWait::Cause::interrupt) break;
      if (cause == LiveWait::Cause::key) {
        const char key = screen.take_key().value_or(' ');
        if (key == 'q') break;
        all_time ^= key == 'a';
        per_thread_ ^= key == 't';
        continue;
      }
      if (cause == LiveWait::Cause::time && !try_refresh(process, wait)) cause = LiveWait::Cause::process_ended;
      counting::StatResult now = process.results();
      recent = regions::change_since(total, now);
      total = std::move(now);
      next = std::chrono::steady_clock::now() + delay;
      const bool is_over = cause == LiveWait::Cause::process_ended || !process.is_measuring();
      if (++frames == iterations_ || is_over || !screen.is_terminal())
        draw(screen, all_time || is_over ? total : recent, all_time || is_over);
      if (is_over) return cause != LiveWait::Cause::process_ended;
    }
    return true;
  }

  /// Another controller may have cleared or restarted it. False if it failed because the process was ending.
  static bool try_refresh(regions::RemoteProcess& process, LiveWait& wait) {
    try {
      process.refresh();
      return true;
    } catch (const Error&) {
      if (wait.until(std::chrono::steady_clock::now() + std::chrono::seconds{1}) == LiveWait::Cause::process_ended)
        return false;
      throw;
    }
  }

  void draw(Screen& screen, const counting::StatResult& result, bool all_time) const {
    TextBuffer frame;
    frame.print("Regions of {}, over {} {}\n", result.target, all_time ? "all" : "the last",
                duration_text(static_cast<double>(result.elapsed_ns)));
    for (const Warning& warning : result.ledger.warnings()) frame.print("! {}\n", printable(warning.message));
    frame.append('\n');
    regions::write_region_top(frame, result, {per_thread_, screen.width()});
    screen.draw(frame.view(), " q quit   a all time or last interval   t threads ");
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
  std::string output_path_;
  Format format_ = Format::text;
  bool waits_ = false;
  bool per_thread_ = false;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_regions_command() { return std::make_unique<RegionsCommand>(); }

}  // namespace hodo::cli
