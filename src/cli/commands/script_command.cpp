#include "base/core/error.hpp"
#include "base/text/escape.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/leave_to_exit.hpp"
#include "cli/perf_spellings.hpp"
#include "output/report/recording_facts.hpp"
#include "output/script/printer.hpp"
#include "output/script/record_text.hpp"
#include "output/script/row_printer.hpp"
#include "replay/scan/record_source.hpp"

namespace hodo::cli {
namespace {

class ScriptCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Print every sample, as perf script does", "[FLAGS]",
            "Prints a recording's samples in time order, in the text that flame-graph scripts expect.",
            "hodo script | stackcollapse-perf.pl > stacks.folded\nhodo script -F comm,tid,time,period,ip,sym\n"
            "hodo script -F +pid,+srcline --no-inline\nhodo script --itrace=b -F +flags\nhodo script "
            "--call-trace\nhodo script --format csv -o samples.csv"};
  }

  void declare(Flags& flags) override {
    replay_.default_itrace = replay_.bare_itrace = trace::script_itrace;
    replay_.declare(flags);
    add_output_flag(flags, output_);
    flags.option(
        "-F,--fields", "FIELDS", [this](const std::string& text) { script_.fields.add(text); },
        "The fields to print, or +FIELD and -FIELD to change the default; after hw:, sw: or trace: for those "
        "events only");
    flags.flag("-G,--hide-call-graph", script_.stacks, "Print no stacks", false);
    flags.flag("--ns", script_.nanoseconds, "Print times in nanoseconds");
    flags.flag("--reltime", relative_time_, "Print times from the first sample");
    flags.flag("--deltatime", script_.delta_time, "Print times from the line before");
    flags.choice("--format", format_names, format_, "With json or csv, one line for each sample, for other programs");
    flags.flag("--header", header_, "Start with where and how the recording was made");
    flags.flag("--header-only", header_only_, "Print only that");
    const auto show = [&](std::string_view name, std::vector<std::uint32_t> types, std::string_view help) {
      flags.flag(
          name,
          [this, types = std::move(types)] { shown_records_.insert(shown_records_.end(), types.begin(), types.end()); },
          help);
    };
    show("--show-mmap-events", {PERF_RECORD_MMAP, PERF_RECORD_MMAP2}, "Also print the mappings");
    show("--show-task-events", {PERF_RECORD_COMM, PERF_RECORD_FORK, PERF_RECORD_EXIT},
         "Also print threads' names, starts and ends");
    show("--show-switch-events", {PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE}, "Also print the context switches");
    show("--show-lost-events", {PERF_RECORD_LOST}, "Also print where records were lost");
    flags.flag("-D,--dump-raw-trace", dump_, "Print every record in the order of the file, with its bytes");
    add_event_flag(flags, replay_.query.filter);
    add_filter_flags(flags, replay_.query.filter);
    flags.flag(
        "--call-trace",
        [this] {
          constexpr std::size_t perf_dso_width = 50;
          script_.dso_width = perf_dso_width;
          choose_trace_view("cewp", "-ip,-addr,-event,-period,+callindent");
        },
        "Print the calls in an Intel PT trace, indented by depth");
    flags.flag(
        "--call-ret-trace", [this] { choose_trace_view("crewp", "-ip,-addr,-event,-period,+callindent,+flags"); },
        "The same with returns");
    flags.optional_value(
        "--insn-trace", "raw|disasm", [this](const std::string& form) { choose_instructions(form); },
        "Print each instruction in an Intel PT trace: its bytes, its disassembly, or by default both");
    flags.flag("--xed", [this] { script_.fields.add("-insn,+disasm"); }, "As --insn-trace=disasm, after --insn-trace");
  }

  int run() override {
    const bool shapes_text = header_ || header_only_ || dump_ || relative_time_ || script_.delta_time ||
                             !shown_records_.empty() || script_.fields.is_changed();
    if (format_ != Format::text && shapes_text)
      throw UsageError{"--format has fixed columns and holds only samples", "",
                       "leave out the flags that shape the text, or use 'hodo query'"};
    auto out = Output::open(output_);
    auto recording = perfdata::Recording::open(replay_.input, replay_.options.session.threads);
    if (recording.may_have_kernel_addresses()) out.keep_private();
    if (header_ || header_only_) {
      // The Firefox Profiler knows this text by its first line.
      out.append("# ========\n");
      for (const auto& [name, value] :
           is_called_perf() ? output::facts_as_perfs(recording) : output::recording_facts(recording))
        out.print("# {}: {}\n", name, printable(value));
      out.append("# ========\n#\n");
    }
    if (dump_ && !header_only_) output::script::dump_records(out, recording);
    if (header_only_ || dump_) {
      out.commit();
      return finish_listing(recording.complete(), recording.name());
    }
    if (relative_time_) script_.time_origin = recording.index().first_sample_time;
    replay_.options.session.progress = out.terminal_width() == 0;
    auto session = open_session(std::move(recording), replay_.options);
    if (format_ != Format::text) return write_rows(out, *session);
    script_.fields.require_recorded(session->events(), is_called_perf());
    if (!shown_records_.empty()) session->add_source(replay::make_record_source(*session, shown_records_));
    script_.find_kernel_function = [&names = session->names(),
                                    kernel = session->history().kernel_mapping()](std::uint64_t& address) {
      const replay::ModuleSource* source = kernel != nullptr ? &names.source(*kernel) : nullptr;
      const symbols::Symbol* symbol = source != nullptr && source->kernel != nullptr
                                          ? source->kernel->symbol_at(address + source->kernel_slide)
                                          : nullptr;
      if (symbol != nullptr) address = symbol->start - source->kernel_slide;
      return symbol != nullptr ? symbol->name : "";
    };
    const replay::Query query = query_for(session->events());
    std::deque<output::script::Printer> printers;
    // Each line's time would depend on another worker's last.
    while (printers.size() < (script_.delta_time ? 1 : session->workers()))
      printers.emplace_back(session->recording().header(), session->events(), script_, session->workers());
    const int status = print(out, *session, query, store::pointers_to(printers));
    leave_to_exit(std::pair{std::move(session), std::move(printers)});
    return status;
  }

 private:
  int print(Output& out, replay::Session& session, const replay::Query& query,
            std::span<store::SampleSink* const> printers) const {
    auto account = session.scan(query, {printers, [&](std::string_view text) { out.write(text); }});
    out.commit();
    note_if_nothing_matched(query, account);
    return finish(account.ledger, replay_.strict);
  }

  int write_rows(Output& out, replay::Session& session) const {
    replay::Query query = replay_.query;
    query.by_time = true;
    query.columns.stacks = script_.stacks;
    std::deque<output::script::RowPrinter> printers;
    while (printers.size() < session.workers())
      printers.emplace_back(session.recording().header(), session.events(), format_ == Format::json);
    if (format_ == Format::csv) out.append(output::script::RowPrinter::csv_heading);
    return print(out, session, query, store::pointers_to(printers));
  }

  /// Asks for as much as the fields show, and no more.
  [[nodiscard]] replay::Query query_for(std::span<const perfdata::Event* const> events) const {
    using enum output::script::Field;
    const auto shows = [&](output::script::FieldSet wanted) { return script_.fields.shows(events, wanted); };
    replay::Query query = replay_.query;
    query.by_time = true;
    query.takes_runs = !script_.delta_time;
    replay::Columns& columns = query.columns;
    columns.stacks = script_.stacks;
    columns.offsets = true;
    columns.inlined &= shows({ip});
    columns.lines = shows({srcline});
    columns.branches = shows({brstacksym}) || (shows({brstack}) && shows({dso}));
    columns.target = shows({addr, callindent});
    columns.code = shows({flags, insn, insnlen, disasm});
    columns.call_depth = shows({callindent});
    columns.cycles = shows({ipc});
    return query;
  }

  void choose_trace_view(std::string_view itrace, std::string_view fields) {
    replay_.set_itrace(itrace);
    script_.fields.add(fields);
    script_.nanoseconds = true;
  }

  void choose_instructions(const std::string& form) {
    if (!form.empty() && form != "raw" && form != "disasm") {
      throw bad_value("--insn-trace", form, "use raw or disasm");
    }
    choose_trace_view("i0nse", "-event,-period");
    if (form != "disasm") script_.fields.add("+insn");
    if (form != "raw") script_.fields.add("+disasm");
  }

  ReplayFlags replay_;
  std::string output_;
  output::script::ScriptStyle script_;
  std::vector<std::uint32_t> shown_records_;
  Format format_ = Format::text;
  bool dump_ = false;
  bool relative_time_ = false;
  bool header_ = false;
  bool header_only_ = false;
};

}  // namespace

std::unique_ptr<Command> make_script_command() { return std::make_unique<ScriptCommand>(); }

}  // namespace hodo::cli
