#include "cli/perf_spellings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/text/text.hpp"

namespace hodo::cli {
namespace {

struct PerfsFlags {
  std::string_view commands;
  std::string_view flags;   ///< After a name, '=' is a value and '?' an optional one.
  std::string_view remedy;  ///< Empty if they are accepted.
};

constexpr PerfsFlags perfs_flags[] = {
    {"record report script stat annotate diff top", "-v,--verbose", ""},
    {"report script annotate",
     "--demangle --demangle-kernel --stdio-color= --addr2line= --objdump= --skip-empty --ignore-vmlinux --source", ""},
    {"top",
     "--demangle-kernel --addr2line= --objdump= --force --no-bpf-event --num-thread-synthesize= --proc-map-timeout= "
     "--ignore-vmlinux",
     ""},
    {"record",
     "-B,--no-buildid -N,--no-buildid-cache -P,--period -R,--raw-samples -T,--timestamp --affinity= --aio? "
     "--buildid-all --buildid-mmap --mmap-flush= --no-bpf-event --num-thread-synthesize= --proc-map-timeout= "
     "--sample-cpu --sample-identifier --timestamp-boundary --threads? --vmlinux=",
     ""},
    {"report annotate diff", "-m,--modules", ""},
    {"annotate", "-n,--show-nr-samples -l,--print-line --stdio2 --skip-missing", ""},
    {"stat", "-B,--big-num --scale --metric-no-threshold", ""},
    {"script", "--show-kernel-path", ""},
    {"evlist", "-v,--verbose -F,--freq -g,--group --trace-fields", "use 'hodo report --header-only'"},
    {"buildid-list", "-v,--verbose", ""},
    {"buildid-list", "-H,--with-hits -k,--kernel -m,--kernel-maps", "leave it out, and filter the lines"},
    {"list", "-d,--desc --long-desc --debug", ""},
    {"record", "--switch-output-event= --timestamp-filename --tail-synthesize --max-size=",
     "use --switch-output, --overwrite or --duration"},
    {"record", "--debuginfod?", "give --debuginfod to the command that reads the recording"},
    {"record top", "-u,--uid=", "name the processes, as in -p $(pgrep -d, -u USER)"},
    {"record top", "-r,--realtime=", "run it under 'chrt -f PRIORITY'"},
    {"record", "-n,--no-samples -s,--stat --running-time --dry-run", "count with 'hodo stat --per-thread'"},
    {"record", "--kernel-callchains --user-callchains", "use -g, with --all-kernel or --all-user"},
    {"record", "--kcore", "leave it out: the kernel's code is saved whenever it is traced"},
    {"record", "--exclude-perf --setup-filter=", "use --filter after the event"},
    {"record", "--no-buffering", "leave it out: the file is brought up to date ten times a second"},
    {"record", "--strict-freq", "leave it out: hodo says so when it lowers the rate"},
    {"record top", "--all-cgroups --namespaces", "choose one cgroup with 'hodo record -a --cgroup NAME'"},
    {"record", "--aux-sample? --transaction --synth=", "record with perf; hodo reads the file"},
    {"top", "-H,--hierarchy", "press s to group the rows otherwise, and t or d to zoom in"},
    {"report", "-w,--column-widths= --pretty=", "use --format csv, and choose the columns with --sort"},
    {"top",
     "--fields= -w,--column-widths= --show-total-period --percentage= --percent-limit= -f,--count-filter= --comms= "
     "--dsos= --symbols= -K,--hide_kernel_symbols -U,--hide_user_symbols --max-stack= --kallsyms= -k,--vmlinux= "
     "-b,--branch-any -j,--branch-filter= --branch-history -D,--dump-symtab --sym-annotate= --asm-raw --source "
     "-G,--cgroup=",
     "use 'hodo record', and then 'hodo report'; or choose with -p, --sort, -E and the event's :u or :k"},
    {"top", "-z,--zero --overwrite", "use --window, which is how long samples are shown"},
    {"top", "--show-nr-samples --tui", ""},
    {"report annotate", "--tui --gtk", "use 'hodo report --tui', or 'hodo view'"},
    {"report script annotate diff", "--dump-unsorted-raw-trace", "use 'hodo script -D'"},
    {"report annotate diff", "-D,--dump-raw-trace", "use 'hodo script -D'"},
    {"report script", "-I,--show-info", "use --header"},
    {"report", "-T", "use --sort tid"},
    {"report", "--stats", "use 'hodo check'"},
    {"report", "--tasks --mmaps", "use 'hodo script --show-task-events --show-mmap-events'"},
    {"report", "-p,--parent= -x,--exclude-other --symbol-filter=", "use --children with --symbols"},
    {"report top", "--ignore-callees=", "use 'hodo export --to folded', and cut the stacks there"},
    {"report top", "--raw-trace", "sort by the tracepoint's fields, as in --sort prev_comm"},
    {"report", "-U,--hide-unresolved --socket-filter= --show-cpu-utilization", "choose samples with --dsos or --cpu"},
    {"report", "--time-quantum= --ns --disable-order --samples=",
     "--sort time has steps of 100 ms; for others, use 'hodo query' or 'hodo view'"},
    {"report", "--branch-history --total-cycles", "use -b, or 'hodo script -F brstacksym'"},
    {"report annotate top", "--group --group-sort-idx= --show-ref-call-graph", "choose one event with -e"},
    {"report script top", "--stitch-lbr", "record with --unwind for deep stacks"},
    {"report script top", "--switch-on= --switch-off= --show-on-off-events", "record with --probe, and use --region"},
    {"report annotate top", "-M,--disassembler-style= --asm-raw", "use 'hodo annotate', with -M intel for that syntax"},
    {"report annotate top", "--prefix= --prefix-strip=", "use --symfs, or 'hodo archive' with the sources"},
    {"report script annotate",
     "--full-source-path -P,--full-paths --percent-type= --percent-limit= --show-total-period",
     "use --format json, or 'hodo script -F +srcline'"},
    {"annotate", "--data-type? --type-stat --insn-stat", "use 'hodo report --mem-mode'"},
    {"annotate diff stat", "-q,--quiet", "use --format csv for the rows alone, or -o for a file"},
    {"script", "-a,--all-cpus -g,--gen-script= -l,--list -s,--script= --dlarg= --dlfilter= --list-dlfilters",
     "there is no scripting; pipe the text of 'hodo script' into your program"},
    {"script",
     "--debug-mode --show-bpf-events --show-cgroup-events --show-namespace-events --show-round-events "
     "--show-text-poke-events",
     "use -D, which prints every record"},
    {"script", "-L,--Latency", "there is nothing in its place; 'hodo query' has the fields of tracepoints"},
    {"script", "--addr-range= --graph-function= --stop-bt= --max-blocks=", "use --symbols or --max-stack"},
    {"script", "--per-event-dump", "use -e EVENT -o FILE for each"},
    {"script",
     "--guest-code --guestkallsyms= --guestmodules= --guestmount= --guestvmlinux=", "record inside the guest"},
    {"stat", "--all-user --all-kernel", "add :u or :k to the events"},
    {"stat", "-S,--sync", "use --pre sync"},
    {"stat", "-T,--transaction --smi-cost --iostat? --record-tpebs", "name the events with -e, or write a group file"},
    {"stat", "--td-level=", "use -M topdown or -M TopdownL2"},
    {"stat", "--control=", "use --delay and --duration, or 'hodo regions start'"},
    {"stat", "--cputype= --hybrid-merge --no-merge",
     "name the PMU, as in cpu_core/cycles/; --format json has each kind of core's part"},
    {"stat", "--filter=", "use 'hodo record -c 1 --filter', and then 'hodo check'"},
    {"stat", "--for-each-cgroup=", "run it once for each, with -G"},
    {"stat", "--metric-only --metric-no-group --metric-no-merge --no-csv-summary --interval-clear",
     "use --format csv, and choose the rows there"},
    {"stat", "--per-cache? --per-cluster --per-node --percore-show-thread",
     "use --per-core, --per-die or --per-socket"},
    {"diff",
     "--compute= --order= -F,--formula -p,--period -t,--field-separator= -b,--baseline-only --percentage= -s,--sort=",
     "use --format csv, which has both sides' values for each function"},
    {"diff", "--cycles-hist --stream", "compare 'hodo report -b' of the two recordings"},
    {"list", "-j,--json", "use --format json"},
    {"list", "--deprecated --unit=", "give a word to search for"},
};

constexpr std::pair<std::string_view, std::string_view> perfs_commands[] = {
    {"sched lock timechart kwork", "use 'hodo record --off-cpu', and then 'hodo waits'"},
    {"probe ftrace", "use --probe with 'hodo stat' or 'hodo record'"},
    {"mem", "use 'hodo record --mem', and then 'hodo report --mem-mode'"},
    {"c2c", "there is none; the nearest is 'hodo record --mem', and then 'hodo report --sort snoop,symbol_daddr'"},
    {"inject", "leave it out: jitdump files and build ids are read directly, and --itrace makes samples from a trace"},
    {"buildid-cache", "leave it out, as 'hodo record' keeps its binaries; 'hodo archive' packs them"},
    {"data", "use 'hodo export'"},
    {"kmem kvm", "record its tracepoints with -e, and sort by their fields"},
    {"bench config daemon iostat kallsyms test", "there is nothing in its place; use perf"},
};

bool lists(std::string_view words, std::string_view word) { return std::ranges::count(split(words, " "), word) != 0; }

/// Without those that the command has a meaning for.
std::string unused_names(std::string_view names, const Flags& flags) {
  auto kept = split(names, ",");
  std::erase_if(kept, [&](std::string_view name) {
    return std::ranges::any_of(flags.entries(), [&](const Flags::Entry& entry) {
      return name.starts_with("--") ? std::ranges::count(entry.long_names, name.substr(2)) != 0
                                    : entry.letter == name[1];
    });
  });
  return fmt::format("{}", fmt::join(kept, ","));
}

}  // namespace

bool is_called_perf() { return std::string_view{program_invocation_short_name} == "perf"; }

void add_perfs_flags(std::string_view command, Flags& flags) {
  for (const PerfsFlags& row : perfs_flags) {
    for (const std::string_view flag : split(lists(row.commands, command) ? row.flags : "", " ")) {
      const std::string_view spelt = flag.substr(0, flag.find_first_of("=?"));
      const std::string names = unused_names(spelt, flags);
      const auto handle = [spelt, &row](const std::string& /*value*/ = {}) {
        if (!row.remedy.empty())
          throw UsageError{fmt::format("hodo does not have perf's {}", split(spelt, ",").back()), "",
                           std::string{row.remedy}};
      };
      if (names.empty()) continue;
      // One that is refused has no use for its value.
      if (flag.ends_with('=') && row.remedy.empty()) {
        flags.option(names, "VALUE", handle, "");
      } else if (flag != spelt) {
        flags.optional_value(names, "VALUE", handle, "");
      } else {
        flags.flag(names, handle, "");
      }
    }
  }
}

std::vector<std::string> without_perfs_letters(std::string_view command, std::span<const std::string> words) {
  std::vector<std::string> ours{words.begin(), words.end()};
  if (command == "trace" && !ours.empty() && (!ours[0].starts_with('-') || lists("-- -p -a -e --summary", ours[0])))
    throw UsageError{"'hodo trace' decodes a processor trace, and runs no command", "",
                     "for system calls, use 'hodo stat --probe syscalls'; to name a recording, -i"};
  if (command == "stat" && is_called_perf() && !ours.empty() && ours[0] == "record")
    throw UsageError{"hodo does not have 'perf stat record'", "", "save the counts with -o counts.json"};
  for (std::size_t index = 0; index < ours.size() && ours[index] != "--"; ++index) {
    const std::string_view next = index + 1 < ours.size() ? std::string_view{ours[index + 1]} : "";
    // perf's -n asks for the numbers of samples, which are always shown.
    if (command == "top" && ours[index] == "-ns") ours[index] = "-s";
    const bool is_perfs = ours[index] == "-o" ? next.size() == 1 && parse_unsigned(next)
                                              : ours[index] == "-c" && lists("delta delta-abs ratio wdiff cycles",
                                                                             next.substr(0, next.find(':')));
    if (command == "diff" && is_perfs) {
      throw UsageError{fmt::format("'{} {}' is perf's way to order or compute the rows", ours[index], next),
                       "here -o is the output and -c chooses commands",
                       "leave it out; if you mean ours, write --output or --comms"};
    }
  }
  return ours;
}

void refuse_perfs_command(std::string_view name) {
  for (const auto& [names, remedy] : perfs_commands) {
    if (lists(names, name))
      throw UsageError{fmt::format("hodo does not have perf's command '{}'", name), "", std::string{remedy}};
  }
}

}  // namespace hodo::cli
