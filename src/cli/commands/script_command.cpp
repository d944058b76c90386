#include "base/core/error.hpp"
#include "base/text/escape.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/leave_to_exit.hpp"
#include "output/report/recording_facts.hpp"
#include "output/script/script.hpp"
#include "replay/scan/session.hpp"

namespace hodo::cli {
namespace {

class ScriptCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Print every sample, as perf script does", "[FLAGS]",
            "Prints a recording's samples in time order, in the text that flame-graph scripts expect.",
            "hodo script | stackcollapse-perf.pl > stacks.folded\nhodo script -F comm,tid,time,period,ip,sym\n"
            "hodo script -F +pid,+srcline --no-inline\nhodo script --itrace=b -F +flags\nhodo script --call-trace"};
  }

  void declare(Flags& flags) override {
    replay_.default_itrace = replay_.bare_itrace = replay::script_itrace;
    replay_.declare(flags);
    add_output_flag(flags, output_);
    flags.option(
        "-F,--fields", "FIELDS", [this](const std::string& text) { script_.fields.add(text); },
        "The fields to print, or +FIELD and -FIELD to change the default; after hw:, sw: or trace: for those "
        "events only");
    flags.flag("-G,--hide-call-graph", replay_.options.detail.stacks, "Print no stacks", false);
    flags.flag("--ns", script_.nanoseconds, "Print times in nanoseconds");
    flags.flag("--reltime", script_.relative_time, "Print times from the first sample");
    flags.flag("--header", header_, "Start with where and how the recording was made");
    flags.flag("--header-only", header_only_, "Print only that");
    add_filter_flags(flags, script_.filter);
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
    auto out = Output::open(output_);
    auto recording = perfdata::Recording::open(replay_.input);
    if (header_ || header_only_) {
      for (const auto& [name, value] : output::recording_facts(recording))
        out.print("# {}: {}\n", name, printable(value));
    }
    if (header_only_) {
      out.commit();
      return exit_ok;
    }
    output::script::fit_detail(script_.fields, recording.events(), replay_.options);
    replay_.options.progress = out.terminal_width() == 0;
    auto session = std::make_unique<replay::Session>(std::move(recording), replay_.options);
    const auto printed = output::script::write_script(out, *session, script_);
    out.commit();
    auto account = session->account();
    leave_to_exit(std::move(session));
    if (printed == 0 && account.total.samples > 0 && !script_.filter.empty()) {
      account.ledger.add({"no-match", "no sample passes the filters", "'hodo report' shows what there is"});
    }
    return finish(account.ledger, replay_.strict);
  }

 private:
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
  output::script::ScriptOptions script_;
  bool header_ = false;
  bool header_only_ = false;
};

}  // namespace

std::unique_ptr<Command> make_script_command() { return std::make_unique<ScriptCommand>(); }

}  // namespace hodo::cli
