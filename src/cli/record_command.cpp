#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/job_output.hpp"
#include "cli/record_flags.hpp"
#include "cli/record_trace.hpp"
#include "cli/replay_flags.hpp"
#include "cli/unwinding_filter.hpp"
#include "recorder/record_filter.hpp"
#include "recorder/recorder.hpp"
#include "recorder/region_labeller.hpp"
#include "replay/session.hpp"

namespace hodo::cli {
namespace {

/// The warnings that `hodo check` gives for the file. A pipe cannot be read again, so it gets the recorder's own.
Ledger final_ledger(const std::string& path, const recorder::Outcome& outcome) {
  if (struct stat status{}; path != "-" && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    ReplayFlags replay;
    replay.options.threads = default_thread_count();
    replay.options.detail.inlined = false;
    replay.options.detail.kernel_names = false;  // The kernel takes a tenth of a second to list them.
    const auto session = replay.open(path);
    session->count_samples();
    return session->ledger();
  }
  auto ledger = outcome.ledger;
  if (outcome.lost == 0) return ledger;
  const auto due = outcome.samples + outcome.lost;
  ledger.add({"lost-samples",
              fmt::format("lost {} of {} ({}): the kernel's buffer was full", with_commas(outcome.lost),
                          counted(due, "sample"), percent_text(outcome.lost, due)),
              "record with a larger buffer (-m) or a lower rate (-F, -c), or read the pipe faster"});
  return ledger;
}

class RecordCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {
        "Sample a program into a perf.data file", "[FLAGS] [--] COMMAND...  or  [FLAGS] -p PID | -t TID | -a | -C CPUS",
        "Runs a command, or attaches to what is running, and samples it with its threads and children. The default "
        "event is cycles where there are hardware counters, and cpu-clock elsewhere. The file stays readable, by "
        "hodo and by perf, even if the recorder is killed or the disk fills.\n\n"
        "--first-period, --long-period, --jitter, --seed, --tag, --switch-after and --switch-timeout apply to every "
        "event, and are also terms of a single one: page-faults/period=100,jitter=0xf/. Changing a period stops "
        "the thread briefly at each overflow.\n\n"
        "The exit status is the command's.",
        "hodo record -g -- make -j8\n"
        "hodo record -p 1234 --duration 10s -o service.data\n"
        "hodo record --call-graph dwarf -z -- ./server\n"
        "hodo record -e intel_pt//u --filter 'filter main @ ./app' --snapshot -- ./app\n"
        "hodo record -e page-faults -c 100 --jitter 0x1f --companion task-clock -- ./app"};
  }

  void declare(Flags& flags) override {
    flags.command_line(settings_.scope.command);
    add_scope_flags(flags, settings_.scope);
    add_sample_flags(flags, settings_);
    flags.option("-o,--output", "FILE", path_,
                 "Write here (default perf.data; - is standard output). %h, %r and %p are host, rank and process");
    flags.optional_value(
        "-z,--compression-level", "LEVEL",
        [this](const std::string& level) {
          compression_ =
              level.empty() ? 1 : static_cast<int>(std::min<std::uint64_t>(parse_unsigned(level).value_or(0), INT_MAX));
        },
        "Compress with zstd (default level 1)");
    add_timing_flags(flags, settings_);
    add_trace_flags(flags, settings_.trace);
    add_programming_flags(flags, settings_);
    flags.flag("-q,--quiet", quiet_, "Print only warnings and errors");
    flags.flag("--unwind", unwind_, "As --call-graph dwarf, but unwind while recording and store only call chains");
    add_strict_flag(flags, strict_);
  }

  int run() override {
    if (unwind_) settings_.call_graph.method = recorder::CallGraph::Method::stack_copy;
    check_settings(settings_);
    const auto words = try_read_file("/proc/self/cmdline").value_or("");
    for (const auto word : split(words, {"\0", 1})) settings_.command_line.emplace_back(word);
    const auto place = JobPlace::of_this_process();
    const auto path = rank_file_name(!path_.empty() ? path_ : place.size > 1 ? "perf.%h.%r.data" : "perf.data", place);
    auto sink = perfdata::open_sink(path);
    if (compression_) sink = recorder::make_compressor(std::move(sink), *compression_);
    if (unwind_) sink = make_unwinding_filter(std::move(sink));

    recorder::Hooks hooks;
    if (!quiet_) hooks.notice = notice;
    if (path == "-") hooks.stdout_fd = STDERR_FILENO;
    sink = recorder::make_region_labeller(std::move(sink), settings_, hooks);
    const auto outcome = recorder::record(settings_, *sink, hooks);
    if (!quiet_) {
      notice(fmt::format(
          "recorded {} to {} ({} of {})",
          outcome.trace_bytes ? size_text(*outcome.trace_bytes) + " of trace" : counted(outcome.samples, "sample"),
          path == "-" ? "standard output" : path, counted(outcome.ring_count, "ring buffer"),
          size_text(outcome.ring_bytes)));
    }
    auto ledger = final_ledger(path, outcome);
    if (outcome.trace_bytes) save_vdso(ledger);
    const int verdict = finish(ledger, strict_);
    return outcome.status != 0 ? outcome.status : verdict;
  }

 private:
  recorder::Settings settings_;
  std::string path_;
  std::optional<int> compression_;
  bool unwind_ = false;
  bool quiet_ = false;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace hodo::cli
