#include <fmt/format.h>

#include <algorithm>

#include "analysis/aggregate.hpp"
#include "analysis/annotate.hpp"
#include "analysis/recorded_counts.hpp"
#include "analysis/waits.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/empty_profile.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/leave_to_exit.hpp"
#include "cli/perf_spellings.hpp"
#include "cli/screen.hpp"
#include "cli/stat_views.hpp"
#include "output/counts/stat_view.hpp"
#include "output/report/perf_layout.hpp"
#include "output/report/recording_facts.hpp"
#include "output/report/report.hpp"
#include "output/terminal/browser.hpp"

namespace hodo::cli {
namespace {

// Without these limits a terminal would show only the report's least interesting end.
constexpr std::size_t terminal_rows = 25;
constexpr std::size_t terminal_trees = 3;
constexpr std::size_t terminal_tree_lines = 10;

/// The value of -g.
struct CallGraphFlag {
  bool none = false;
  bool fractal = false;
  bool folded = false;
  output::PerfLayout::Folded value = output::PerfLayout::Folded::percent;
  bool lines = false;
  std::optional<profile::CallOrder> order;
  std::optional<double> least_percent;
  std::size_t most_lines = 0;
};

CallGraphFlag parse_call_graph_flag(const std::string& text) {
  CallGraphFlag flag;
  for (const auto word : split(text, ",")) {
    const auto number = parse_double(word);
    if (word == "graph" || word == "fractal" || word == "none" || word == "folded") {
      flag.fractal = word == "fractal";
      flag.folded = word == "folded";
      flag.none = word == "none";
    } else if (word == "caller" || word == "callee") {
      flag.order = word == "caller" ? profile::CallOrder::caller : profile::CallOrder::callee;
    } else if (word == "function" || word == "srcline" || word == "address") {
      flag.lines = word != "function";
    } else if (number && !flag.least_percent && *number >= 0 && *number <= 100) {
      flag.least_percent = number;
    } else if (const auto count = parse_unsigned(word); count && flag.least_percent) {
      flag.most_lines = *count;
    } else if (flag.folded && (word == "period" || word == "count")) {
      flag.value = word == "period" ? output::PerfLayout::Folded::period : output::PerfLayout::Folded::count;
    } else if (word != "percent") {
      throw UsageError{
          fmt::format("unknown word '{}' in --call-graph", word), "",
          "use graph, fractal, folded or none; a threshold in percent; caller or callee; function or srcline; "
          "and after folded, percent, period or count"};
    }
  }
  return flag;
}

class ReportCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Show where a recording's samples fell",
            .usage = "[FLAGS]",
            .description =
                "Prints a table for each event, weighted by period, with the sampling error of each share. Where there "
                "are stacks, it adds children values and each heavy row's call tree.\n\n"
                "Sort keys: comm, pid, tid, cpu, time, region, step, cmdline, parent, set, tag, dso, symbol, srcline, "
                "srcfile and a tracepoint's fields; for memory samples mem, tlb, snoop, symbol_daddr, dso_daddr; and "
                "for recorded "
                "branches dso_from, dso_to, symbol_from, symbol_to, mispredict.",
            .examples =
                "hodo report\n"
                "hodo report --tui\n"
                "hodo report --children -g caller,2\n"
                "hodo report --sort srcline --dsos myprogram\n"
                "hodo report -i run.data --sort comm,symbol --format json"};
  }

  void declare(Flags& flags) override {
    replay_.declare(flags);
    result_.declare(flags);
    flags.option(
        "-s,--sort", "KEYS",
        [this](const std::string& text) { request_.keys = profile::parse_sort_keys(text, /*with_fields=*/true); },
        "Group by these (default: comm,dso,symbol)");
    flags.flag("--children", [this] { by_children_ = style_.children = true; }, "Order rows by inclusive weight");
    flags.flag("--no-children", [this] { by_children_ = style_.children = false; }, "Give self values only");
    flags.optional_value(
        "-g,--call-graph", "HOW", [this](const std::string& text) { call_graph_ = parse_call_graph_flag(text); },
        "Call trees: graph|fractal|folded|none, threshold, caller|callee, srcline");
    flags.flag("-G,--inverted", inverted_, "Call trees start at the callers, as with -g caller");
    flags.operands(operands_);
    flags.flag("-b,--branch-stack", branches_, "Count recorded branches, by source and target");
    flags.flag("--no-branch-stack", branches_, "Count samples (the default)", false);
    flags.flag("--mem-mode", replay_.query.weighs_latency,
               "Weigh samples by latency, and by default sort by level, symbol, data and TLB");
    add_event_flag(flags, replay_.query.filter);
    add_filter_flags(flags, replay_.query.filter);
    flags.choice("--percentage", "absolute|relative", style_.relative,
                 "Shares of all samples (the default), or of those selected");
    flags.option("--percent-limit", "PERCENT", least_percent_, "Leave out lighter rows");
    flags.option("--rows", "N", most_rows_, "Rows for each event; 0 is all (default: 25 on a terminal, else all)");
    flags.flag("--full-names", style_.full_names, "Keep parameters and template arguments in names");
    flags.flag("--show-total-period", style_.show_period, "Add a column of periods");
    flags.flag("--header", header_, "Start with what the recording says about itself and its machine");
    flags.flag("--header-only", header_only_, "Print only that");
    flags.flag("--tui", browses_, "Browse it in the terminal; ? lists the keys");
    flags.flag("--stdio", browses_, "Print it (the default)", false);
    flags.option("-F,--fields", "FIELDS", fields_,
                 "perf's plain columns: overhead, overhead_children, sample, period and sort keys");
    flags.option("-t,--field-separator", "TEXT", layout_.separator, "Those, with this between them");
    flags.flag("-q,--quiet", layout_.is_quiet, "Those, with no titles");
    flags.flag("-H,--hierarchy", layout_.is_hierarchy, "Sum the rows by each sort key in turn, as a tree");
    flags.flag("-n,--show-nr-samples", shows_samples_, "Add the samples to perf's columns; ours always have them");
  }

  int run() override {
    take_operand();
    take_keys_of_fields();
    if (request_.keys.empty() && replay_.query.weighs_latency)
      request_.keys = profile::parse_sort_keys("mem,symbol,symbol_daddr,tlb");
    if (request_.keys.empty())
      request_.keys = profile::parse_sort_keys(branches_ ? "comm,dso_from,symbol_from,symbol_to" : "comm,dso,symbol");
    if (branches_ && !request_.counts_branches())
      throw UsageError{"-b needs a branch key", "", "add symbol_from or symbol_to to --sort"};
    if (replay_.query.weighs_latency && request_.counts_branches())
      throw UsageError{"--mem-mode cannot be used with -b or branch keys", "a branch has no latency", "choose one"};
    auto out = result_.open();
    if (browses_ && out.terminal_width() != 0 && result_.format() == Format::text) return browse();
    const bool asks_for_stacks = by_children_ || (call_graph_ && !call_graph_->none);
    const bool is_plain = choose_layout(out);
    const auto options = row_options(out);
    plan(options);
    auto session = replay_.open();
    if (header_ || header_only_)
      style_.header = is_plain && is_called_perf() ? output::facts_as_perfs(session->recording())
                                                   : output::recording_facts(session->recording());
    if (analysis::holds_only_counts(session->recording()) && !header_only_)
      return write_counts(out, session->recording());
    const replay::FilterOptions& filter = replay_.query.filter;
    if (session->has_waits() && !header_only_ && !is_plain && result_.format() != Format::csv &&
        (filter.event.empty() || filter.event == "off-cpu"))
      style_.waits = analysis::sum_waits(*session, {.query = replay_.query, .longest = 0, .lists_threads = false});

    auto profile = header_only_ ? profile::Profile{} : analysis::aggregate(*session, request_);
    if (asks_for_stacks) warn_unless_stacks(profile);
    // Scripts get an empty result with the reason among its warnings.
    if (result_.format() == Format::text) explain_if_empty(profile.ledger, profile.source);

    if (profile.has_kernel_addresses()) out.keep_private();
    const profile::Rows rows{profile, options};
    const int status = deliver(out, profile.ledger, replay_.strict, [&] {
      switch (result_.format()) {
        case Format::text:
          return is_plain ? output::write_perf_layout(out, rows, style_, layout_)
                          : output::write_report_text(out, rows, style_);
        case Format::json: return output::write_report_json(out, rows, style_);
        case Format::csv: return output::write_report_csv(out, rows, style_);
      }
    });
    leave_to_exit(std::pair{std::move(session), std::move(profile)});
    return status;
  }

 private:
  int write_counts(Output& out, const perfdata::Recording& recording) const {
    const auto counts = analysis::read_recorded_counts(recording);
    const auto view = make_stat_view(out, result_.format(), {layout_.separator});
    return deliver(out, counts.ledger, replay_.strict, [&] {
      for (const results::Interval& interval : counts.intervals) view->add(interval);
      view->finish(counts);
    });
  }

  int browse() {
    Screen screen;
    if (!screen.is_terminal())
      throw UsageError{"--tui needs to be in the foreground of a terminal", "", "leave it out to print the report"};
    auto session = replay_.open();
    // Every key is to answer at once, so all reading comes first.
    analysis::Annotator annotator{*session, replay_.query};
    auto profile = std::make_shared<profile::Profile>(
        analysis::aggregate(*session, {replay_.query, output::Browser::keys_needed(request_.keys)}));
    explain_if_empty(profile->ledger, profile->source);
    output::Browser browser{{request_.keys, by_children_, style_.full_names},
                            std::bind_front(&analysis::Annotator::annotate_exactly, &annotator)};
    browser.show(profile, output::recording_heading);
    do {
      screen.draw(browser.draw(screen.width(), screen.height()));
    } while (browser.press(screen.await_key()));
    screen.close(/*leaves_frame=*/false);
    leave_to_exit(std::move(session));
    return finish(profile->ledger, replay_.strict);
  }

  /// As in perf, the keys among the fields are sorted by too, and with no others.
  void take_keys_of_fields() {
    const bool adds = fields_.starts_with('+');
    if (adds && request_.keys.empty()) request_.keys = profile::parse_sort_keys("comm,dso,symbol");
    for (const auto field : split(std::string_view{fields_}.substr(adds ? 1 : 0), ",")) {
      const profile::SortKey* key =
          output::PerfLayout::is_figure(field) ? nullptr : profile::parse_sort_keys(field, /*with_fields=*/true)[0];
      if (key != nullptr && std::ranges::count(request_.keys, key) == 0) request_.keys.push_back(key);
      layout_.fields.emplace_back(key != nullptr ? key->name : field);
    }
  }

  /// Returns whether it is perf's.
  bool choose_layout(const Output& out) {
    const bool folds = call_graph_ && call_graph_->folded;
    const bool is_for_script = is_called_perf() && out.terminal_width() == 0 && result_.format() == Format::text;
    if (!folds && !is_for_script && fields_.empty() && layout_.separator.empty() && !layout_.is_quiet &&
        !layout_.is_hierarchy)
      return false;
    if (result_.format() != Format::text)
      throw UsageError{"-F, -t, -q, --hierarchy and -g folded give plain text", "", "leave out --format"};
    if (folds && layout_.is_hierarchy) throw UsageError{"-g folded cannot go with --hierarchy", "", "choose one"};
    if (!call_graph_) call_graph_.emplace();
    if (!call_graph_->least_percent) call_graph_->least_percent = 0.5;
    if (folds && !call_graph_->order)
      call_graph_->order = style_.children || inverted_ ? profile::CallOrder::caller : profile::CallOrder::callee;
    if (folds) layout_.folded = call_graph_->value;
    if (folds) layout_.least_stack_share = *std::exchange(call_graph_->least_percent, 0) / 100;
    auto& fields = layout_.fields;
    const auto add = [&](std::string_view field) {
      if (std::ranges::count(fields, field) == 0) fields.emplace_back(field);
    };
    const auto chosen = std::exchange(fields, {});
    const bool is_default = fields_.empty() || fields_.starts_with('+');
    if (is_default && style_.children && !layout_.is_hierarchy) add("overhead_children");
    if (is_default) add("overhead");
    if (is_default && shows_samples_) add("sample");
    if (is_default && style_.show_period) add("period");
    std::ranges::for_each(chosen, add);
    for (const profile::SortKey* key : request_.keys) add(key->name);
    style_.children = std::ranges::count(fields, "overhead_children") != 0 && !layout_.is_hierarchy;
    by_children_ = style_.children && !folds;  // Folded stacks are those of a row's own samples.
    most_rows_ = most_rows_.value_or(0);
    return true;
  }

  [[nodiscard]] bool any_key(bool (*test)(const profile::SortKey*)) const {
    return std::any_of(request_.keys.begin(), request_.keys.end(), test);
  }

  [[nodiscard]] bool has_function_key() const {
    return any_key([](auto* key) { return key->names_function || key->innermost; });
  }

  /// As in perf, the value of -g may be the next word.
  void take_operand() {
    if (operands_.empty()) return;
    if (!call_graph_ || operands_.size() > 1)
      throw UsageError{fmt::format("unexpected word '{}'", operands_.back()), "", "name a recording with -i"};
    call_graph_ = parse_call_graph_flag(operands_[0]);
  }

  profile::RowOptions row_options(const Output& out) {
    const bool on_terminal = result_.format() == Format::text && out.terminal_width() > 0;
    const auto graph = call_graph_.value_or(
        CallGraphFlag{.none = result_.format() != Format::text, .most_lines = on_terminal ? terminal_tree_lines : 0});
    style_.width = out.terminal_width();
    style_.colour = out.wants_colour();
    style_.least_share = least_percent_ / 100;
    style_.most_rows = most_rows_.value_or(on_terminal ? terminal_rows : 0);
    style_.fractal = graph.fractal;
    style_.callers_only_rows = by_children_ || (style_.children && has_function_key());
    style_.most_calls = graph.most_lines;

    profile::RowOptions options{
        .keys = request_.keys, .by_children = by_children_, .threads = replay_.options.session.threads};
    if (graph.none || result_.format() == Format::csv) return options;
    auto& trees = options.trees.emplace();
    trees.order =
        graph.order.value_or(by_children_ || inverted_ ? profile::CallOrder::caller : profile::CallOrder::callee);
    if (graph.least_percent) trees.least_share = *graph.least_percent / 100;
    if (!graph.least_percent && !by_children_) trees.least_share_of_row = 0.1;
    // With children values, inlined code has rows of its own.
    trees.from_inlined_code = !style_.children || call_graph_.has_value();
    trees.counts_samples = layout_.folded == output::PerfLayout::Folded::count;
    trees.most_trees = on_terminal && !call_graph_ ? terminal_trees : style_.most_rows;
    return options;
  }

  /// Asks the reader for no more than the report shows.
  void plan(const profile::RowOptions& options) {
    replay::Query& query = request_.query = replay_.query;
    const bool shows_callers = style_.children && any_key([](auto* key) { return key->of_frame != nullptr; });
    if (shows_callers) query.rejected = replay::Query::Keep::callers;
    query.columns.stacks = options.trees || shows_callers;
    query.columns.lines = options.trees && call_graph_ && call_graph_->lines;
    query.columns.kernel_names = options.trees || has_function_key();
  }

  ReplayFlags replay_;
  analysis::Request request_;
  output::ReportStyle style_;
  ResultFlags result_;
  std::vector<std::string> operands_;
  std::optional<CallGraphFlag> call_graph_;
  std::optional<std::uint64_t> most_rows_;
  output::PerfLayout layout_;
  std::string fields_;
  double least_percent_ = 0;
  bool browses_ = false;
  bool shows_samples_ = false;
  bool by_children_ = false;
  bool inverted_ = false;
  bool branches_ = false;
  bool header_ = false;
  bool header_only_ = false;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hodo::cli
