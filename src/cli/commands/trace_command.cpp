#include <fmt/core.h>

#include <cstdint>

#include "base/core/error.hpp"
#include "base/io/output.hpp"
#include "base/io/progress.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/symbol_flags.hpp"
#include "output/report/trace_summary.hpp"
#include "trace/input/raw_trace.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/samples/trace_source.hpp"
#include "trace/summary/dump.hpp"

namespace hodo::cli {
namespace {

std::uint64_t trace_size(const pt::Trace& trace) {
  std::uint64_t size = 0;
  for (const pt::Stream& stream : trace.streams) {
    for (const Bytes piece : stream.pieces) size += piece.size();
  }
  return size;
}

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
    flags.bounded("--tid", "TID", options_.only_tid, {0, INT32_MAX}, "Only this thread of a recording");
    flags.option("--kcore", "FILE", itrace_.kcore, "A copy of the traced kernel's memory, to decode its code from");
    declare_raw_flags(flags);
    add_symbol_flags(flags, raw_.search);
  }

  int run() override {
    check_usage();
    auto out = result_.open();
    if (addresses_) refuse_terminal(out, "a stream of addresses");
    if (!raw_.trace_path.empty()) {
      const trace::RawTrace input{raw_};
      return decode(input.trace(), input.ledger(), out);
    }
    replay::Session session{perfdata::Recording::open(input_), {.search = raw_.search, .waits = false}};
    if (session.recording().may_have_kernel_addresses()) out.keep_private();
    const trace::TraceInput* input = add_trace_source(session, itrace_);
    if (input == nullptr) {
      const auto notes = session.notes().warnings();
      throw Error{fmt::format("cannot decode '{}'", session.recording().name()),
                  notes.empty() ? "it holds no Intel PT trace" : notes.front().message,
                  notes.empty() ? "record one with 'hodo record -e intel_pt//u', or see samples with 'hodo report'"
                                : notes.front().remedy};
    }
    return decode(input->trace(), session.account().ledger, out);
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
        "--cpu", "F/M/S", [this](const std::string& text) { set_cpu(text); },
        "The family, model and stepping that wrote the raw trace, for errata");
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

  void set_cpu(const std::string& text) {
    raw_.cpu = pt::parse_cpu(text);
    if (!raw_.cpu) throw bad_value("--cpu", text, "give FAMILY/MODEL/STEPPING, such as 6/85/4");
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
    if (options_.only_tid && (is_raw || dump_)) throw UsageError{"--tid does not apply to --raw or --dump", ""};
    if (raw_.timing.tsc_ratio_numerator != 0 && raw_.timing.nominal_ratio == 0) {
      throw UsageError{"--tsc-ratio needs --nominal-ratio", ""};
    }
  }

  int decode(const pt::Trace& trace, Ledger ledger, Output& out) {
    const auto write = [&](std::string_view block) { out.write(block); };
    if (dump_) {
      trace::dump_packets(trace, options_.threads, write, ledger);
      out.commit();
      return finish(ledger, strict_);
    }
    const trace::Summary summary = summarize(trace, write);
    summary.add_warnings(ledger);
    view_.nanoseconds_per_tick = trace.nanoseconds_per_tick;
    return deliver(out, ledger, strict_, [&] {
      if (!addresses_) render(summary, ledger, out);
    });
  }

  trace::Summary summarize(const pt::Trace& trace, const std::function<void(std::string_view)>& write) const {
    Progress progress{"Decoding", trace_size(trace)};
    trace::SummaryOptions options = options_;
    options.on_progress = [&](std::uint64_t bytes) { progress.advance(bytes); };
    if (addresses_) return trace::write_addresses(trace, options, write);
    return view_.has_profile ? trace::profile_trace(trace, options) : trace::count_trace(trace, options);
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
  trace::SummaryOptions options_;
  output::TraceView view_;
  trace::ItraceOptions itrace_;
  trace::RawTraceOptions raw_{.timing = {.mtc_period = 3}};
  std::string_view raw_flag_;  ///< One that was given and needs --raw.
};

}  // namespace

std::unique_ptr<Command> make_trace_command() { return std::make_unique<TraceCommand>(); }

}  // namespace hodo::cli
