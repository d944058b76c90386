#include <fmt/core.h>

#include <cstdint>

#include "base/core/error.hpp"
#include "base/io/output.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/flags/symbol_flags.hpp"
#include "output/report/trace_summary.hpp"
#include "trace/flow/summarize.hpp"
#include "trace/input/raw_trace.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/samples/trace_source.hpp"
#include "trace/summary/dump.hpp"

namespace hodo::cli {
namespace {

class TraceCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Decode an Intel PT trace into exact counts and times", "[FLAGS]",
            "Prints the trace's totals, and for each function its instructions, its calls, its inclusive and exclusive "
            "time and the percentiles of its calls' durations. Nothing is sampled. Where trace or code is missing "
            "there is a counted gap, and no instruction is guessed.\n\n"
            "The input is a recording (-i), or bare packets (--raw) with a list of mappings (--maps). Each line of "
            "that list holds an address, a size and a file offset in hex, and a path.",
            "hodo trace -i perf.data --sort exclusive\n"
            "hodo trace --region parse --dsos libz.so.1\n"
            "hodo trace --raw trace.pt --maps maps.txt --cpu 6/85/4 --format json\n"
            "hodo trace --addresses | ./cache-simulator\n"
            "hodo trace --raw trace.pt --dump"};
  }

  void declare(Flags& flags) override {
    add_input_flag(flags, input_);
    result_.declare(flags);
    add_threads_flag(flags, options_.threads);
    add_strict_flag(flags, strict_);
    flags.flag("--totals", view_.has_profile, "Only the totals, without the function profile", false);
    flags.flag("--addresses", addresses_, "Write each executed address as 8 little-endian bytes");
    flags.flag("--dump", dump_, "Print one line for each packet");
    flags.choice("-s,--sort", "instructions|calls|inclusive|exclusive", view_.sort,
                 "Order functions by this (default: instructions)");
    flags.option("--top", "N", top_, "Show N functions in text; 0 is all (default: 40 on a terminal, else all)");
    flags.flag("--full-names", view_.full_names, "Keep parameters and template arguments in text");
    add_filter_flags(flags, filter_, /*with_cpus=*/false);
    flags.option(
        "-C,--cpu", "LIST|F/M/S", [this](const std::string& text) { cpu_ = text; },
        "Only these CPUs; with --raw, the family, model and stepping that wrote the trace, for errata");
    flags.option("--kcore", "FILE", itrace_.kcore, "A copy of the traced kernel's memory, to decode its code from");
    declare_raw_flags(flags);
    add_symbol_flags(flags, raw_.search);
  }

  int run() override {
    read_cpu_flag();
    check_usage();
    auto out = result_.open();
    if (addresses_) refuse_terminal(out, "a stream of addresses");
    if (!raw_.trace_path.empty()) {
      const trace::RawTrace input{raw_};
      if (!dump_) count(input.schedule(), nullptr, out);
      return report(input.schedule().trace(), input.ledger(), out);
    }
    replay::Session session{perfdata::Recording::open(input_),
                            {.search = raw_.search, .waits = replay::SessionOptions::Waits::never}};
    if (session.recording().may_have_kernel_addresses()) out.keep_private();
    const trace::TraceInput* input = add_trace_source(
        session, itrace_,
        [&](const trace::Schedule& schedule, trace::Selection* selection) { count(schedule, selection, out); });
    if (input == nullptr) {
      const auto notes = session.notes().warnings();
      throw Error{fmt::format("cannot decode '{}'", session.recording().name()),
                  notes.empty() ? "it holds no Intel PT trace" : notes.front().message,
                  notes.empty() ? "record one with 'hodo record -e intel_pt//u', or see samples with 'hodo report'"
                                : notes.front().remedy};
    }
    Ledger ledger = session.account().ledger;
    if (!dump_) session.scan({.filter = filter_}, {});
    if (!filter_.empty() && summary_.instructions == 0) {
      ledger.add({"no-match", "the filters match no instruction of the trace", "see what it holds without them"});
    }
    return report(input->trace(), std::move(ledger), out);
  }

 private:
  void declare_raw_flags(Flags& flags) {
    const auto raw_option = [&](const char* name, const char* value_name, Flags::Handler handler, const char* help) {
      flags.option(
          name, value_name,
          [this, name, handler = std::move(handler)](const std::string& text) {
            raw_flag_ = name;
            handler(text);
          },
          help);
    };
    flags.option("--raw", "TRACE", raw_.trace_path, "Read bare packets from TRACE instead of a recording");
    raw_option("--maps", "MAPS", [this](const std::string& text) { raw_.maps_path = text; }, "The raw trace's code");
    raw_option(
        "--filter", "FILTER", [this](const std::string& text) { raw_.filter = text; },
        "The raw trace's address filter, such as 'filter 0x401000/0x80'");
    raw_option(
        "--nominal-ratio", "N",
        [this](const std::string& text) {
          raw_.timing.nominal_ratio = static_cast<std::uint32_t>(NumberRange{1, 255}.parse("--nominal-ratio", text));
        },
        "The raw trace's TSC frequency in units of 100 MHz; without it there are no times");
    raw_option(
        "--tsc-ratio", "N/D", [this](const std::string& text) { set_tsc_ratio(text); },
        "TSC ticks per crystal tick (CPUID 0x15: EBX/EAX), to use the raw trace's MTC packets");
    raw_option(
        "--mtc-period", "N",
        [this](const std::string& text) {
          raw_.timing.mtc_period = static_cast<std::uint8_t>(NumberRange{0, 15}.parse("--mtc-period", text));
        },
        "The raw trace's mtc_period (default 3)");
  }

  void read_cpu_flag() {
    if (cpu_.empty()) return;
    if (!raw_.trace_path.empty()) {
      raw_.cpu = pt::parse_cpu(cpu_);
      if (!raw_.cpu) throw bad_value("--cpu", cpu_, "give FAMILY/MODEL/STEPPING, such as 6/85/4");
    } else if (cpu_.find('/') != std::string::npos) {
      raw_flag_ = "--cpu";
    } else {
      filter_.cpus = parse_number_list(cpu_).value_or(std::vector<int>{});
      if (filter_.cpus.empty()) throw bad_value("--cpu", cpu_, "give numbers, as in 0,2-3");
    }
  }

  void set_tsc_ratio(std::string_view text) {
    const std::size_t slash = text.find('/');
    const auto part = [](std::string_view number) {
      return static_cast<std::uint32_t>(NumberRange{1, UINT32_MAX}.parse("--tsc-ratio", number));
    };
    raw_.timing.tsc_ratio_numerator = part(text.substr(0, slash));
    raw_.timing.tsc_ratio_denominator = slash == std::string_view::npos ? 1 : part(text.substr(slash + 1));
  }

  void check_usage() const {
    const bool is_raw = !raw_.trace_path.empty();
    if (addresses_ && dump_) throw UsageError{"--addresses and --dump exclude each other", ""};
    if (is_raw && input_ != default_input && input_ != "-") throw UsageError{"-i and --raw exclude each other", ""};
    if (!is_raw && !raw_flag_.empty()) {
      throw UsageError{fmt::format("{} needs --raw", raw_flag_), "a recording describes itself"};
    }
    if (is_raw && !dump_ && raw_.maps_path.empty()) {
      throw UsageError{"--raw needs --maps", "a trace can be followed only through its code", "or use --dump"};
    }
    if (!filter_.empty() && (is_raw || dump_)) {
      throw UsageError{fmt::format("{} does not apply to --raw or --dump", filter_.as_flags()), ""};
    }
    if (raw_.timing.tsc_ratio_numerator != 0 && raw_.timing.nominal_ratio == 0) {
      throw UsageError{"--tsc-ratio needs --nominal-ratio", ""};
    }
  }

  void count(const trace::Schedule& schedule, trace::Selection* selection, Output& out) {
    using Detail = trace::SummaryOptions::Detail;
    options_.detail = addresses_ ? Detail::addresses : view_.has_profile ? Detail::profile : Detail::totals;
    options_.write = [&](std::string_view block) { out.write(block); };
    options_.selection = selection;
    summary_ = trace::summarize(schedule, options_);
  }

  int report(const pt::Trace& trace, Ledger ledger, Output& out) {
    if (dump_) {
      trace::dump_packets(trace, options_.threads, [&](std::string_view block) { out.write(block); }, ledger);
      out.commit();
      return finish(ledger, strict_);
    }
    summary_.add_warnings(ledger);
    view_.nanoseconds_per_tick = trace.nanoseconds_per_tick;
    return deliver(out, ledger, strict_, [&] {
      if (!addresses_) render(summary_, ledger, out);
    });
  }

  void render(const trace::Summary& summary, const Ledger& ledger, Output& out) {
    constexpr std::uint64_t rows_on_a_terminal = 40;
    view_.text_rows = top_.value_or(out.terminal_width() != 0 ? rows_on_a_terminal : 0);
    switch (result_.format()) {
      case Format::text: return output::write_trace_text(out, summary, view_);
      case Format::json: return output::write_trace_json(out, summary, view_, ledger);
      case Format::csv: return output::write_trace_csv(out, summary, view_);
    }
  }

  std::string input_;
  ResultFlags result_;
  bool strict_ = false;
  bool addresses_ = false;
  bool dump_ = false;
  std::optional<std::uint64_t> top_;
  std::string cpu_;
  replay::FilterOptions filter_;
  trace::SummaryOptions options_{.progress = true};
  trace::Summary summary_;
  output::TraceView view_;
  trace::ItraceOptions itrace_;
  trace::RawTraceOptions raw_{.timing = {.mtc_period = 3}};
  std::string_view raw_flag_;  ///< One that was given and needs --raw.
};

}  // namespace

std::unique_ptr<Command> make_trace_command() { return std::make_unique<TraceCommand>(); }

}  // namespace hodo::cli
