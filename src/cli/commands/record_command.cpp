#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/open.hpp"
#include "base/core/error.hpp"
#include "base/core/parallel.hpp"
#include "base/io/procfs.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "cli/archive_file.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/record_flags.hpp"
#include "cli/flags/region_flags.hpp"
#include "cli/job_output.hpp"
#include "cli/perf_spellings.hpp"
#include "kernel/family.hpp"
#include "live/held_files.hpp"
#include "live/kernel_namer.hpp"
#include "live/piece_writer.hpp"
#include "live/unwinding_filter.hpp"
#include "perfdata/registers.hpp"
#include "probes/prober.hpp"
#include "recorder/command_line_keeper.hpp"
#include "recorder/compressor.hpp"
#include "recorder/recorder.hpp"
#include "recorder/region_labeller.hpp"
#include "recorder/runtimes.hpp"
#include "recorder/slow_keeper.hpp"
#include "recorder/system_calls.hpp"
#include "symbols/kernel/kernel_copy.hpp"
#include "symbols/locate/vdso_cache.hpp"
#include "trace/input/filter_symbols.hpp"

namespace hodo::cli {
namespace {

/// False for standard output, a FIFO or a device.
bool is_file_name(const std::string& path) {
  std::error_code absent;
  return path != "-" && !std::filesystem::is_other(path, absent);
}

/// The warnings that `hodo check` gives for the file. A pipe or a run of files is not read again, and gets the
/// recorder's own. Reading it also shows which files name its samples, and those are kept.
Ledger read_back(const std::string& path, const recorder::Outcome& outcome, live::HeldFiles& files) {
  // A few samples are not worth a thread, or the twentieth of a second that the kernel takes to list its names.
  const bool has_many = outcome.samples >= 200;
  const bool keeps_kernel = has_many && files.lacks_kernel_symbols();
  if (!is_file_name(path)) {
    Ledger ledger = outcome.ledger;
    files.keep_all(keeps_kernel, ledger);
    return ledger;
  }
  const auto unchecked = [&](std::string_view cause) {
    auto ledger = outcome.ledger;
    ledger.add({"unchecked",
                "the recording is whole, but could not be read back for its warnings: {detail}",
                fmt::format("run 'hodo check -i {}'", path),
                {.subject = path, .detail = std::string{cause}}});
    return ledger;
  };
  try {
    replay::Session session{perfdata::Recording::open(path),
                            {.search = files.search_options(),
                             .waits = replay::SessionOptions::Waits::never,
                             .threads = has_many ? default_thread_count() : 1}};
    Ledger ledger = session.check({.inlined = false, .kernel_names = keeps_kernel}).ledger;
    files.keep(*session.library(), ledger);
    return ledger;
  } catch (const Error& error) {
    return unchecked(error.what());
  } catch (const std::bad_alloc&) {
    return unchecked("out of memory");
  }
}

std::string summary_of(const recorder::Outcome& outcome, const std::string& path) {
  const auto amount =
      outcome.trace_bytes ? size_text(*outcome.trace_bytes) + " of trace" : counted(outcome.samples, "sample");
  return fmt::format("recorded {} to {} ({} of {})", amount, path == "-" ? "standard output" : path,
                     counted(outcome.ring_count, "ring buffer"), size_text(outcome.ring_bytes));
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
        "hodo record --command-lines --off-cpu -- make -j8\n"
        "hodo record --probe handle_request --keep-slow handle_request -p 1234\n"
        "hodo record -p 1234 --duration 10s -o service.data\n"
        "hodo record --call-graph dwarf -z -- ./server\n"
        "hodo record -e intel_pt//u --filter 'filter main @ ./app' --snapshot -- ./app\n"
        "hodo record -e page-faults -c 100 --jitter 0x1f --companion task-clock -- ./app"};
  }

  void declare(Flags& flags) override {
    flags.command_line(settings_.scope.command);
    add_scope_flags(flags, settings_.scope);
    add_sample_flags(flags, settings_);
    add_content_flags(flags, settings_);
    flags.output_file("-o,--output", path_,
                      "Write here (default perf.data; - is standard output). %h, %r and %p are host, rank and process");
    flags.optional_value(
        "-z,--compression-level", "LEVEL",
        [this](const std::string& level) {
          compression_ = level.empty() ? 1 : recorder::parse_compression_level(level);
        },
        "Compress with zstd (default level 1)");
    add_timing_flags(flags, settings_);
    add_programming_flags(flags, settings_);
    flags.optional_value(
        "--switch-output", "WHEN", [this](const std::string& text) { pieces_.switch_at(text); },
        "End the file as FILE.TIME and begin another on SIGUSR2, and at a size such as 100M or a time such as 1h");
    flags.bounded("--switch-max-files", "N", pieces_.most_files, {1, UINT32_MAX},
                  "Keep only the latest N of those files");
    flags.flag("--overwrite", overwrites_,
               "Keep only the latest samples, in memory, until the file ends: as much as -m for each CPU, or 16 MiB");
    flags.flag("--archive", archive_,
               "Also write FILE.archive, which has its binaries, for another machine; see 'hodo archive'");
    flags.flag("-q,--quiet", quiet_, "Print only warnings and errors");
    flags.flag("--unwind", unwind_, "As --call-graph dwarf, but unwind while recording and store only call chains");
    flags.choice("--runtimes", "command|all|none", runtimes_,
                 "Ask Java, Node.js, .NET and Python to name their code: if the command is one (the default), in all "
                 "that it starts, or never");
    add_probe_flag(flags, probes_);
    flags.option(
        "--keep-slow", "REGION", slow_region_,
        "Keep only the slowest calls of REGION and a sample of the others, for 'hodo slow'; implies --off-cpu");
    flags.duration("--slower-than", slower_than_, std::chrono::milliseconds{1},
                   "With --keep-slow, calls that take longer are slow (default: the 99th percentile)");
    add_strict_flag(flags, strict_);
  }

  int run() override {
    settle_slow_region();
    settings_.off_cpu |= !slow_region_.empty();
    settings_.keeps_books = slow_region_.empty() && !pieces_.switches && !overwrites_ && settings_.scope.cgroup.empty();
    settings_.scope.all_cpus |= settings_.scope.launches() && settings_.scope.command.empty() &&
                                (is_called_perf() || !settings_.events.empty());
    // That costs something at every switch, and programs whose waits are recorded switch often.
    settings_.counts_each_thread = !settings_.off_cpu || settings_.short_threads;
    // Under our own name, a pipe gets the command's output.
    if (std::error_code absent;
        path_.empty() && is_called_perf() && std::filesystem::is_fifo("/proc/self/fd/1", absent))
      path_ = "-";
    if (unwind_) settings_.call_graph.method = recorder::CallGraph::Method::stack_copy;
    recorder::Hooks hooks;
    prepare_runtime(hooks);
    unwind_beside_waits();
    settings_.call_graph.with_frame_pointers = unwind_;
    if (unwind_ && settings_.user_registers != 0)
      throw UsageError{"--user-regs cannot be used with --unwind", "that drops the registers",
                       "use --call-graph dwarf"};
    check_settings(settings_);
    settings_.trace.filter_symbols = trace::find_filter_symbols;
    settings_.trace.save_kernel = symbols::save_kernel;
    settings_.command_line = own_command_line();
    const auto job = JobRank::of_this_process();
    const auto path = rank_file_name(!path_.empty() ? path_ : job.size > 1 ? "perf.%h.%r.data" : "perf.data", job);
    if (archive_ && !is_file_name(path)) throw UsageError{"--archive needs a file", "", "name one with -o"};
    live::HeldFiles files;
    auto sink = open_output(path, hooks);
    if (settings_.off_cpu) sink = live::make_kernel_namer(std::move(sink), files);
    if (!slow_region_.empty())
      sink = recorder::make_slow_keeper(
          std::move(sink), slow_region_,
          static_cast<std::uint64_t>(slower_than_.value_or(std::chrono::nanoseconds{}).count()));
    if (unwind_ || settings_.off_cpu)
      sink = live::make_unwinding_filter(std::move(sink), files.search_options(), unwind_);
    if (settings_.command_lines) sink = recorder::make_command_line_keeper(std::move(sink), settings_);

    sink = live::make_file_holder(std::move(sink), files);
    if (!quiet_) hooks.notice = notice;
    if (path == "-") hooks.stdout_fd = STDERR_FILENO;
    auto calls = std::make_unique<recorder::CallWriter>(std::move(sink));
    if (!probes_.empty()) hooks.attendant = &set_probes(*calls);
    sink = recorder::make_region_labeller(std::move(calls), settings_, hooks);
    const auto outcome = recorder::record(settings_, *sink, hooks);
    prober_.reset();
    if (!quiet_) notice(summary_of(outcome, pieces_.switches ? path + ".*" : path));
    auto ledger = read_back(pieces_.switches ? "-" : path, outcome, files);
    if (archive_) archive(path);
    ledger.merge(outcome.afterwards);
    if (outcome.trace_bytes) symbols::save_vdso(ledger);
    const int verdict = finish(ledger, strict_);
    return outcome.status != 0 ? outcome.status : verdict;
  }

 private:
  [[nodiscard]] std::unique_ptr<perfdata::Sink> open_output(const std::string& path, recorder::Hooks& hooks) {
    const auto open = [this, path] {
      auto sink = perfdata::open_sink(path);
      return compression_ ? recorder::make_compressor(std::move(sink), *compression_) : std::move(sink);
    };
    if (pieces_.most_files != 0 && !pieces_.switches) throw UsageError{"--switch-max-files needs --switch-output", ""};
    if (!pieces_.switches && !overwrites_) return open();
    const auto is_trace = [](const auto& choice) {
      return choice.list.find(recorder::intel_pt_pmu) != std::string::npos;
    };
    if (settings_.off_cpu || settings_.command_lines || std::ranges::any_of(settings_.events, is_trace))
      throw UsageError{"--switch-output and --overwrite cannot be used with waits, command lines or a trace",
                       "those need what came before", "for waits use --keep-slow, and for a trace --snapshot"};
    if (pieces_.switches && !is_file_name(path))
      throw UsageError{"--switch-output cannot write to a pipe", "", "name a file with -o"};
    if (pieces_.switches && archive_)
      throw UsageError{"--switch-output cannot go with --archive", "", "run 'hodo archive' on the files that you want"};
    if (overwrites_ && pieces_.bytes)
      throw UsageError{"--overwrite keeps a file from growing to a size", "", "switch on a signal, or by time"};
    const auto machine_pages = static_cast<std::size_t>(::getpagesize() * ::sysconf(_SC_NPROCESSORS_ONLN));
    if (overwrites_) pieces_.kept_bytes = settings_.ring_pages ? *settings_.ring_pages * machine_pages : 16 << 20;
    auto pieces = std::make_unique<live::PieceWriter>(path, pieces_, open, [this](const std::string& name) {
      if (!quiet_) notice(fmt::format("wrote {}", name));
    });
    hooks.snapshot = [&writer = *pieces] { writer.request_switch(); };
    hooks.keep_going = [&writer = *pieces](const auto& /*close_books*/) {
      writer.switch_if_due();
      return true;
    };
    return pieces;
  }

  void prepare_runtime(recorder::Hooks& hooks) {
    constexpr std::uint32_t interpreters_stack = 32 << 10;
    recorder::RuntimeSupport support = enable_runtime_support(runtimes_, settings_);
    hooks.environment = std::move(support.environment);
    if (support.needs_unwinding && settings_.call_graph.method == recorder::CallGraph::Method::frame_pointers) {
      settings_.call_graph = recorder::CallGraph::parse(fmt::format("dwarf,{}", interpreters_stack));
      unwind_ = true;
      support.notices.emplace_back("using --unwind, as Python is usually built without frame pointers");
    }
    if (!quiet_) std::ranges::for_each(support.notices, notice);
  }

  /// A misspelt name must not be found out after hours.
  void settle_slow_region() {
    if (slower_than_ && slow_region_.empty())
      throw UsageError{"--slower-than needs --keep-slow", "",
                       "name the region with --keep-slow, or give it to 'hodo slow'"};
    if (slow_region_.empty() || (probes_.empty() && settings_.scope.launches())) return;
    slow_region_ = slow_region_.substr(0, slow_region_.find('@'));
    const auto makes_it = [&](const std::string& probe) {
      return probe.starts_with("syscalls") ? recorder::system_call_number(slow_region_).has_value()
                                           : probe.substr(0, probe.find('@')) == slow_region_;
    };
    if (std::ranges::none_of(probes_, makes_it))
      throw UsageError{fmt::format("--keep-slow names '{}', which no probe makes", slow_region_), "",
                       "give the same name to --probe; for a marked region, launch the program without --probe"};
  }

  /// Time on a CPU is put under the program's own function, as waits are. Frame pointers skip that in the C library.
  void unwind_beside_waits() {
    using enum recorder::CallGraph::Method;
    auto& graph = settings_.call_graph;
    const bool has_default_samples = settings_.events.empty() && settings_.user_registers == 0 && !settings_.memory &&
                                     settings_.programming.companions.empty();
    if (!settings_.off_cpu || !has_default_samples || perfdata::native_registers == 0 ||
        (graph.method != none && graph.method != frame_pointers))
      return;
    graph.is_unasked = std::exchange(graph.method, stack_copy) == none;
    graph.is_implied = true;
    unwind_ = true;
  }

  probes::Prober& set_probes(recorder::CallWriter& calls) {
    recorder::Scope scope = settings_.scope;
    Ledger told_by_recorder;
    scope.added_children =
        kernel::settle_earlier_children(scope.processes, scope.takes_earlier_children, told_by_recorder);
    const auto store = [this, &calls, numbers = std::vector<std::uint32_t>{}](const probes::Call& call) mutable {
      while (numbers.size() <= raw(call.region))
        numbers.push_back(calls.region_named(prober_->name_of(id_at<probes::RegionIndex>(numbers.size()))));
      calls.add(numbers[raw(call.region)], {.start = call.start,
                                            .end = call.start + call.amounts.columns[probes::Amounts::time],
                                            .tid = call.tid,
                                            .ending = call.ending,
                                            .is_outermost = !call.is_recursive});
    };
    prober_.emplace(probes::ProbeRequest{probes_, scope, settings_.starts_paused()}, store);
    if (!quiet_) notice(fmt::format("a probe adds about {} to each call", duration_text(prober_->cost().pair_ns)));
    return *prober_;
  }

  void archive(const std::string& path) const {
    const auto session =
        analysis::open_session(perfdata::Recording::open(path),
                               {{.threads = default_thread_count()}, trace::parse_itrace(trace::report_itrace)});
    const auto summary = write_archive(*session, path + ".archive", /*with_sources=*/false);
    if (!quiet_) notice(summary);
  }

  recorder::Settings settings_;
  std::string path_;
  std::vector<std::string> probes_;
  std::optional<probes::Prober> prober_;
  std::string slow_region_;
  std::optional<std::chrono::nanoseconds> slower_than_;
  std::optional<int> compression_;
  recorder::Runtimes runtimes_ = recorder::Runtimes::command;
  live::PieceOptions pieces_;
  bool overwrites_ = false;
  bool unwind_ = false;
  bool archive_ = false;
  bool quiet_ = false;
  bool strict_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace hodo::cli
