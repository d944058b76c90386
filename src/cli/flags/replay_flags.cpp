#include "cli/flags/replay_flags.hpp"

#include "base/core/parallel.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/symbol_flags.hpp"
#include "symbols/locate/file_cache.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::cli {

void ReplayFlags::declare(Flags& flags) {
  add_input_flag(flags, input);
  declare_options(flags);
}

void ReplayFlags::declare_options(Flags& flags) {
  options.session.progress = true;
  add_threads_flag(flags, options.session.threads);
  add_strict_flag(flags, strict);
  flags.flag("--inline", query.columns.inlined, "Show inlined functions in stacks (the default)");
  flags.flag("--no-inline", query.columns.inlined, "Leave inlined functions out of stacks", false);
  flags.flag("--samples-only", query.columns.unsampled,
             "Leave out the row [unsampled], and give shares of the samples, as perf does", false);
  flags.option("--max-stack", "N", query.columns.max_stack, "Keep this many frames of a stack (default: 4096)");
  flags.flag("-f,--force", [] {}, "Accepted for perf's sake; hodo reads a file whoever owns it");
  add_symbol_flags(flags, options.session.search);

  set_itrace(default_itrace);
  flags.optional_value(
      "--itrace", "LETTERS", [this](const std::string& text) { set_itrace(text.empty() ? bare_itrace : text); },
      "Samples to make from an Intel PT trace: i[PERIOD] instructions, b branches, c calls, r returns, "
      "x transactions, w PTWRITE, p power, e errors, g[N] call chains, l[N] last branches, sN skip");
  flags.flag("--no-itrace", [this] { options.itrace.reset(); }, "Pass over a processor trace");
  flags.flag(
      "--mispred-all",
      [this] {
        if (options.itrace) options.itrace->mispredict_all = true;
      },
      "Flag all last branches made from a trace as mispredicted");
  flags.option(
      "--kcore", "FILE",
      [this](const std::string& path) {
        if (options.itrace) options.itrace->kcore = path;
      },
      "A copy of the traced kernel's memory, to decode its code from");
}

void ReplayFlags::set_itrace(std::string_view letters) {
  trace::ItraceOptions parsed = trace::parse_itrace(letters);
  if (options.itrace) {
    parsed.mispredict_all = options.itrace->mispredict_all;
    parsed.kcore = options.itrace->kcore;
  }
  options.itrace = std::move(parsed);
}

std::unique_ptr<replay::Session> ReplayFlags::open(const std::string& path) const {
  analysis::OpenOptions own = options;
  // The kernel takes as long to list its symbols as a large file takes to index. Our own recordings keep a copy.
  auto recording = perfdata::Recording::open(path, own.session.threads, [&](const perfdata::Header& header) {
    const auto layout = header.metadata_value(perfdata::kernel_layout_key);
    const bool lists = is_sure_to_name_kernel && own.session.threads > 1 && own.session.search.kallsyms.empty() &&
                       header.os_release == symbols::running_kernel_release() &&
                       !header.metadata_value(perfdata::kernel_symbols_key) &&
                       !(layout && symbols::FileCache{}.has(symbols::kallsyms_key(*layout)));
    if (lists) own.session.search.running_kallsyms = in_background(symbols::running_kallsyms);
    return lists;
  });
  return open_session(std::move(recording), own);
}

void add_event_flag(Flags& flags, replay::FilterOptions& filter) {
  flags.option("-e,--event", "NAME", filter.event, "Only this event");
}

void add_thread_filter_flags(Flags& flags, replay::FilterOptions& filter) {
  flags.option("-c,--comms", "NAMES", filter.comms, "Only threads of these names");
  flags.option("--pid", "IDS", filter.pids, "Only these processes");
  flags.option("--tid", "IDS", filter.tids, "Only these threads");
  flags.option("--time", "RANGE", filter.time,
               "Only this time: START,STOP in seconds as script prints them, or 0%-50%, or 10%/2");
}

void add_filter_flags(Flags& flags, replay::FilterOptions& filter, bool with_cpus) {
  add_thread_filter_flags(flags, filter);
  flags.option("-d,--dsos", "NAMES", filter.dsos, "Only samples in these binaries");
  flags.option("-S,--symbols", "NAMES", filter.symbols, "Only samples in these functions");
  flags.option("--region", "NAMES", filter.regions, "Only samples in these marked regions");
  if (with_cpus) flags.option("-C,--cpu", "LIST", filter.cpus, "Only samples on these CPUs");
}

}  // namespace hodo::cli
