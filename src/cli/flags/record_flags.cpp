#include "cli/flags/record_flags.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <climits>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/flags/common_flags.hpp"
#include "kernel/system.hpp"

namespace hodo::cli {
namespace {

using namespace std::chrono_literals;

Flags::Handler task_id_list(std::vector<pid_t>& ids) {
  return [&ids](const std::string& list) {
    const auto words = split(list, ", \n");
    const auto is_id = [](std::string_view word) {
      const auto id = parse_unsigned(word).value_or(0);
      return id >= 1 && id <= INT_MAX;
    };
    if (words.empty() || !std::all_of(words.begin(), words.end(), is_id)) {
      throw UsageError{fmt::format("bad list of ids '{}'", list), "", "give positive numbers, as in 1234,1240"};
    }
    for (const auto word : words) ids.push_back(static_cast<pid_t>(*parse_unsigned(word)));
  };
}

std::uint64_t parse_sample_frequency(const std::string& text) {
  if (equal_ignoring_case(text, "max")) return kernel::max_sample_rate();
  if (const auto number = parse_unsigned(trim(text))) return *number;
  throw UsageError{fmt::format("bad frequency '{}'", text), "", "give a whole number of samples a second, or max"};
}

void set_buffer_sizes(recorder::Settings& settings, std::string_view text) {
  const auto comma = text.find(',');
  if (comma != 0) settings.ring_pages = recorder::parse_ring_pages(text.substr(0, comma));
  if (comma != std::string_view::npos) settings.trace.aux_pages = recorder::parse_ring_pages(text.substr(comma + 1));
}

void set_start_delay(recorder::Settings& settings, const std::string& text) {
  settings.start_paused = text == "-1";
  if (settings.start_paused) return;
  settings.delay = parse_duration(text, 1ms);
  if (!settings.delay) throw UsageError{fmt::format("bad delay '{}'", text), "", "give milliseconds, 2s, or -1"};
  if (settings.delay == 0ns) settings.delay.reset();
}

/// perf's form: an optional 'e', then an optional size.
void set_snapshots(recorder::TraceSettings& settings, std::string_view text) {
  settings.snapshots = true;
  settings.snapshot_at_exit = text.starts_with('e');
  if (settings.snapshot_at_exit) text.remove_prefix(1);
  if (text.empty()) return;
  settings.aux_pages =
      recorder::parse_ring_pages(parse_unsigned(text) ? fmt::format("{}b", *parse_unsigned(text)) : text);
}

}  // namespace

void add_scope_flags(Flags& flags, recorder::Scope& scope) {
  flags.option("-p,--pid", "PIDS", task_id_list(scope.processes), "Attach to these processes");
  flags.option(
      "-t,--tid", "TIDS",
      [&scope](const std::string& list) {
        task_id_list(scope.threads)(list);
        scope.follow_children = false;
      },
      "Attach to these threads only");
  flags.flag("-a,--all-cpus", scope.all_cpus, "Sample whatever runs, on every CPU");
  flags.option("-C,--cpu", "CPUS", scope.cpus, "Sample only on these CPUs, such as 0,2-3");
  flags.flag("-i,--no-inherit,--per-thread", scope.follow_children, "Leave out threads and children that start later",
             false);
  add_children_flags(flags, scope.waits_for_children, scope.takes_earlier_children);
}

void add_sample_flags(Flags& flags, recorder::Settings& settings) {
  using recorder::CallGraph;
  auto& events = settings.events;
  flags.option(
      "-e,--event", "EVENTS",
      [&events](const std::string& list) { events.push_back({list, "", events.empty() ? 0 : events.back().set}); },
      "Sample these events; see 'hodo list'");
  flags.option(
      "--filter", "FILTER",
      [&events](const std::string& filter) {
        if (events.empty()) throw UsageError{"--filter must follow the -e that it applies to", ""};
        events.back().filter = filter;
      },
      "The kernel's filter for the tracepoints of the last -e, or its Intel PT address filter");
  add_event_path_flag(flags, settings.event_path);
  flags.option(
      "-F,--freq", "HZ", [&settings](const std::string& text) { settings.frequency = parse_sample_frequency(text); },
      "Samples a second (default 3989), or max");
  flags.flag("--short-threads", settings.short_threads,
             "Also sample a command's threads that live for less than a period: by whole CPUs if permitted, and "
             "otherwise at a high rate");
  flags.option("-c,--count", "PERIOD", settings.period, "Events between samples; nanoseconds for a clock");
  flags.flag(
      "-g",
      [&method = settings.call_graph.method] {
        if (method == CallGraph::Method::none) method = CallGraph::Method::frame_pointers;
      },
      "Take call stacks by frame pointers");
  flags.option(
      "--call-graph", "METHOD", [&settings](const std::string& text) { settings.call_graph = CallGraph::parse(text); },
      "Take call stacks: fp[,DEPTH], dwarf[,BYTES] or lbr");
  flags.option(
      "-m,--mmap-pages", "SIZE", [&settings](const std::string& text) { set_buffer_sizes(settings, text); },
      "Each CPU's buffer, in pages or as 4M (default: 1M, or what locked memory allows); after a comma, that for Intel "
      "PT (4M)");
}

void add_content_flags(Flags& flags, recorder::Settings& settings) {
  flags.flag(
      "-b,--branch-any", [&settings] { settings.branch_filter = PERF_SAMPLE_BRANCH_ANY; },
      "Record the last taken branches");
  flags.option(
      "-j,--branch-filter", "KINDS",
      [&settings](const std::string& text) { settings.branch_filter = recorder::parse_branch_filter(text); },
      "Record the last branches of these kinds, such as any_call,u");
  flags.flag("-d,--data", settings.data_addresses,
             "Record data addresses, and where the CPU gives them, their sources and latencies");
  flags.flag("-W,--weight", settings.latencies, "Record latencies, where the CPU gives them");
  flags.optional_value(
      "-I,--intr-regs", "NAMES",
      [&settings](const std::string& list) { settings.interrupt_registers = recorder::parse_registers(list); },
      "Record the registers at each sample: all, or those such as ax,bx");
  flags.optional_value(
      "--user-regs", "NAMES",
      [&settings](const std::string& list) { settings.user_registers = recorder::parse_registers(list); },
      "The same, as they last were in user code");
  flags.optional_value(
      "--mem", "load|store",
      [&settings](const std::string& text) {
        settings.memory =
            static_cast<recorder::MemoryAccesses>(text.empty() ? 0 : parse_choice("--mem", text, "all|load|store"));
        settings.data_addresses = true;
      },
      "Sample loads and stores with this CPU's events for them, as -d does; see 'hodo report --mem-mode'");
  const auto field = [&settings](std::uint64_t bits) {
    return [&settings, bits] { settings.more_sample_fields |= bits; };
  };
  flags.flag("--phys-data", field(PERF_SAMPLE_PHYS_ADDR), "Record physical data addresses");
  flags.flag("--data-page-size", field(PERF_SAMPLE_DATA_PAGE_SIZE), "Record the size of the data's page");
  flags.flag("--code-page-size", field(PERF_SAMPLE_CODE_PAGE_SIZE), "Record the size of the code's page");
  flags.flag("--all-user", [&settings] { settings.modes = recorder::Settings::Modes::user; }, "As :u on every event");
  flags.flag(
      "--all-kernel", [&settings] { settings.modes = recorder::Settings::Modes::kernel; }, "As :k on every event");
  flags.flag("--switch-events", settings.switches, "Record context switches, with no stacks");
  flags.option("-G,--cgroup", "NAME", settings.scope.cgroup, "With -a or -C, sample only the tasks of this cgroup");
  flags.flag("--off-cpu", settings.off_cpu, "Record when and where threads wait");
  flags.flag("--command-lines", settings.command_lines, "Record each process's arguments, for report --sort step");
  flags.option(
      "-k,--clockid", "CLOCK", [&settings](const std::string& text) { settings.clock = recorder::parse_clock(text); },
      "The samples' clock: monotonic (default), monotonic_raw, realtime, boottime, tai or perf");
  flags.optional_value(
      "-S,--snapshot", "[e][SIZE]", [&settings](const std::string& text) { set_snapshots(settings.trace, text); },
      "Keep only the newest SIZE of an Intel PT trace, and save it on SIGUSR2; also at exit, if no signal came or with "
      "e");
}

void add_timing_flags(Flags& flags, recorder::Settings& settings) {
  flags.duration("--duration", settings.duration, 1s, "End after this long, such as 10s or 500ms");
  flags.option(
      "-D,--delay", "MS", [&settings](const std::string& text) { set_start_delay(settings, text); },
      "Start sampling after this long; -1 is --start-paused");
  flags.flag("--start-paused", settings.start_paused, "Take no samples until --control says enable");
  flags.option("--control", "WHERE", settings.control,
               "Take enable, disable, stop, snapshot and ping from fifo:COMMANDS[,ACKS] or fd:COMMANDS[,ACKS]");
}

void add_programming_flags(Flags& flags, recorder::Settings& settings) {
  auto& wanted = settings.programming;
  flags.option("--first-period", "N", wanted.first_period, "Each thread's first period");
  flags.option("--long-period", "N", wanted.long_period, "The period that follows each --batch of a thread's samples");
  flags.option("--batch", "N", wanted.batch, "A thread's samples in one hand-over (default 32)");
  flags.option("--jitter", "MASK", wanted.jitter, "Add a random number AND this mask to each period but the first");
  flags.option("--seed", "N", wanted.seed, "The seed for --jitter (default 0)");
  flags.option("--tag", "N", wanted.tag, "A 64-bit number for 'hodo report --sort tag'");
  flags.option(
      "--companion", "EVENTS", [&wanted](const std::string& list) { wanted.companions.push_back({list, false}); },
      "Store these events' change with each sample");
  flags.option(
      "--cumulative-companion", "EVENTS",
      [&wanted](const std::string& list) { wanted.companions.push_back({list, true}); },
      "The same, and the thread's total so far as the weight");
  flags.option(
      "--set", "EVENTS",
      [&events = settings.events](const std::string& list) {
        events.push_back({list, "", events.empty() ? 0 : events.back().set + 1});
      },
      "Begin another set with these events; sets take turns");
  flags.option("--switch-after", "N", wanted.switch_after, "Go to the next set after N overflows of one event");
  flags.duration("--switch-timeout", wanted.switch_timeout, 1ms, "Go to the next set after this much CPU time");
}

void check_settings(const recorder::Settings& settings) {
  const auto& scope = settings.scope;
  if (scope.launches() && scope.command.empty()) {
    throw UsageError{"nothing to record", "", "name a command after '--', or attach with -p, -t, -a or -C"};
  }
  if (scope.all_cpus && scope.attaches()) throw UsageError{"-a cannot be used with -p or -t", "", "choose one"};
  if (!scope.cgroup.empty() && !scope.is_system_wide()) throw UsageError{"--cgroup needs -a or -C", "", "add -a"};
  if (settings.period && settings.frequency) throw UsageError{"-c cannot be used with -F", "", "choose one"};
  if (settings.start_paused && settings.control.empty()) {
    throw UsageError{"a recording that starts paused needs --control", "nothing else could enable it",
                     "add --control fifo:COMMANDS,ACKS, or use --delay with a time"};
  }
  if (settings.off_cpu && !settings.clock && (settings.starts_paused() || !settings.control.empty()))
    throw UsageError{"--off-cpu cannot be paused with -k perf", "the recorder cannot read that clock", "leave out -k"};
  if (settings.branch_filter != 0 && settings.call_graph.method == recorder::CallGraph::Method::branch_stack) {
    throw UsageError{"-b and -j cannot be used with --call-graph lbr", "both need the CPU's branch records",
                     "choose one"};
  }
}

}  // namespace hodo::cli
