#include <algorithm>
#include <tuple>

#include "analysis/variances.hpp"
#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/input_files.hpp"
#include "diff/recordings.hpp"
#include "diff/results.hpp"
#include "output/report/diff.hpp"

namespace hodo::cli {
namespace {

double parse_gate_percent(std::string_view flag, std::string_view text) {
  const auto percent = parse_double(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!percent || *percent < 0) throw bad_value(flag, text, "give a percentage, such as 5");
  return *percent;
}

/// From "OLD NEW" or "OLD... vs NEW...". With no words, the last two recordings.
diff::Sides sides_from(std::span<const std::string> words) {
  if (words.empty()) return {{fmt::format("{}.old", default_input)}, {std::string{default_input}}};
  if (std::count(words.begin(), words.end(), "-") > 1)
    throw UsageError{"only one run can come from standard input", ""};
  if (words.size() == 2) return {files_named_by(words.first(1)), files_named_by(words.last(1))};
  const auto divider = std::find(words.begin(), words.end(), "vs");
  if (divider == words.begin() || words.end() - divider < 2) {
    throw UsageError{"cannot tell the old runs from the new", "",
                     "give OLD NEW (files or folders), or OLD... vs NEW..."};
  }
  return {files_named_by({words.begin(), divider}), files_named_by({divider + 1, words.end()})};
}

/// Whether the files are saved results and not recordings. A pipe cannot be looked into, and goes with the others.
bool are_saved_results(const diff::Sides& files) {
  const std::string* result = nullptr;
  const std::string* recording = nullptr;
  for (const auto* side : {&files.before, &files.after}) {
    for (const auto& path : *side) {
      if (const auto kind = kind_of_input(path); kind != InputKind::unseen) {
        (kind == InputKind::saved_result ? result : recording) = &path;
      }
    }
  }
  if (result != nullptr && recording != nullptr) {
    throw Error{fmt::format("cannot compare '{}' with '{}'", *result, *recording),
                "the first is a result saved by 'hodo stat' and the second is not",
                "give only recordings, or only what 'hodo stat --format json' wrote"};
  }
  return result != nullptr;
}

class DiffCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Compare recordings, or saved counts and regions, and fail a build on a real regression",
            .usage = "[FLAGS] OLD NEW | OLD... vs NEW...",
            .description =
                "Recordings are compared by function name, and the JSON that 'hodo stat' saved by event and region. "
                "A folder stands for the runs in it. With several runs a side, the noise between runs is measured and "
                "not assumed.\n\n"
                "With --fail-above, the status is 3 if a cost grew by more than that and by more than the noise, "
                "or if a run crashed or lost its symbols.",
            .examples =
                "hodo diff before.data after.data\n"
                "hodo diff --fail-above 5 old-*.data vs new-*.data\n"
                "hodo diff --flamegraph changes.svg before.data after.data\n"
                "hodo diff before.json after.json"};
  }

  void declare(Flags& flags) override {
    flags.option(
        "--fail-above", "PERCENT",
        [this](const std::string& text) { fail_above_ = parse_gate_percent("--fail-above", text); },
        "Exit with status 3 if a cost grew significantly, and by more than this");
    flags.option(
        "--min-share", "PERCENT",
        [this](const std::string& text) { least_share_ = parse_gate_percent("--min-share", text) / 100; },
        "Functions below this share of the total never fail the gate (default 1)");
    flags.output_file("--flamegraph", flame_graph_, "Also draw a differential flame graph, as SVG");
    flags.option("-e,--event", "NAME", event_, "Only this event");
    flags.option("--limit", "N", limit_,
                 "In text, show this many functions that are within the noise (default 20; 0: all)");
    flags.flag("--full-names", full_names_, "In text, show parameters and template arguments");
    result_.declare(flags);
    add_filter_flags(flags, replay_.query.filter);
    replay_.declare_options(flags);
    flags.operands(words_);
  }

  int run() override {
    const auto files = sides_from(words_);
    if (words_.empty()) refuse_to_replace_inputs({{files.before[0], files.after[0]}, {result_.path, flame_graph_}});
    auto out = result_.open();
    std::optional<Output> picture;
    if (!flame_graph_.empty()) picture.emplace(Output::open(flame_graph_));
    // An SVG's name after -o asks for the picture alone.
    const bool only_picture = !picture && to_lower(result_.path).ends_with(".svg");
    const auto comparison = compare(files, out, only_picture ? &out : picture ? &*picture : nullptr);
    if (picture) picture->commit();

    output::DiffStyle style{.most_functions = limit_, .full_names = full_names_};
    if (fail_above_) style.gate = {*fail_above_, least_share_};
    const int status = deliver(out, comparison.ledger, replay_.strict, [&] {
      if (!only_picture) write(out, comparison, style);
    });
    if (!style.gate || !comparison.fails(*style.gate)) return status;
    report_failure(comparison, *style.gate);
    return exit_gate_failed;
  }

 private:
  /// Also draws a flame graph into `picture`, unless that is null.
  diff::Comparison compare(const diff::Sides& files, Output& out, Output* picture) {
    if (are_saved_results(files)) {
      if (picture != nullptr || !replay_.query.filter.empty()) {
        throw UsageError{"flame graphs and filters need recordings", "these are results saved by 'hodo stat'"};
      }
      return diff::compare_results(files, event_);
    }
    replay_.query.columns.stacks = picture != nullptr;
    const auto read = [&](const std::string& file) {
      auto profile = analysis::aggregate_with_variances(*replay_.open(file), replay_.query);
      for (Output* file : {&out, picture}) {
        if (file != nullptr && profile.has_kernel_addresses()) file->keep_private();
      }
      return profile;
    };
    if (picture == nullptr) return diff::compare_recordings(files, read, event_);
    diff::StackComparison stacks{files.before.size()};
    auto comparison = diff::compare_recordings(files, read, event_, &stacks);
    output::write_diff_flame_graph(*picture, comparison, stacks);
    return comparison;
  }

  void write(Output& out, const diff::Comparison& comparison, const output::DiffStyle& style) const {
    switch (result_.format()) {
      case Format::text: return output::write_diff_text(out, comparison, style);
      case Format::json: return output::write_diff_json(out, comparison, style);
      case Format::csv: return output::write_diff_csv(out, comparison, style);
    }
  }

  static void report_failure(const diff::Comparison& comparison, const diff::Gate& gate) {
    if (const auto& blind_spot = comparison.blind_spot) {
      print_diagnostic("gate failed", "the runs cannot be judged: " + blind_spot->message(), blind_spot->remedy);
    }
    const auto failures = comparison.failures(gate);
    if (failures.empty()) return;
    // A part says more than a total. Only rows of the first one's event share its unit.
    const auto rank = [&](const diff::Row* row) {
      return std::tuple{row->kind != diff::RowKind::total, row->event == failures.front()->event, row->growth()};
    };
    const auto* worst =
        *std::max_element(failures.begin(), failures.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
    const auto others = failures.size() > 1 ? fmt::format(", and {}", counted(failures.size() - 1, "other")) : "";
    print_diagnostic("gate failed",
                     fmt::format("grew by more than {}%: {}{}", gate.percent, output::describe_change(*worst), others),
                     "");
  }

  std::vector<std::string> words_;
  ReplayFlags replay_;
  std::string event_;
  std::optional<double> fail_above_;
  double least_share_ = diff::Gate{}.least_share;
  std::uint64_t limit_ = output::DiffStyle{}.most_functions;
  bool full_names_ = false;
  std::string flame_graph_;
  ResultFlags result_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hodo::cli
