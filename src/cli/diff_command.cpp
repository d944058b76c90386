#include <algorithm>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/replay_flags.hpp"
#include "counting/result_json.hpp"
#include "diff/recordings.hpp"
#include "diff/results.hpp"
#include "output/diff.hpp"
#include "replay/session.hpp"

namespace hodo::cli {
namespace {

double parse_gate_percent(std::string_view flag, std::string_view text) {
  const auto percent = parse_double(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!percent || *percent < 0)
    throw UsageError{fmt::format("{} cannot be '{}'", flag, text), "", "give a percentage, such as 5"};
  return *percent;
}

/// Whether the files are saved results and not recordings. A pipe cannot be looked into, and goes with the others.
bool are_saved_results(const diff::Sides& files) {
  const std::string* result = nullptr;
  const std::string* recording = nullptr;
  for (const auto* side : {&files.before, &files.after}) {
    for (const auto& path : *side) {
      if (const auto file = MappedFile::try_open(path))
        (counting::looks_like_result(as_text(file->bytes())) ? result : recording) = &path;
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
                "With --fail-above, the status is 3 if a cost grew by more than that and by more than the noise.",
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
    flags.option("--flamegraph", "FILE", flame_graph_, "Also draw a differential flame graph, as SVG");
    flags.option("-e,--event", "NAME", options_.event, "Only this event");
    flags.option("--limit", "N", limit_,
                 "In text, show this many functions that are within the noise (default 20; 0: all)");
    flags.flag("--full-names", full_names_, "In text, show parameters and template arguments");
    add_output_flag(flags, output_);
    add_format_flag(flags, format_);
    add_filter_flags(flags, options_.filter);
    replay_.declare_options(flags);
    flags.operands(words_);
  }

  int run() override {
    const auto files = diff::Sides::from_words(words_);
    // An SVG's name after -o asks for the picture alone.
    const bool only_picture = flame_graph_.empty() && to_lower(output_).ends_with(".svg");
    const auto comparison = compare(files, only_picture ? output_ : flame_graph_);

    output::DiffStyle style{.most_functions = limit_, .full_names = full_names_};
    if (fail_above_) style.gate = {*fail_above_, least_share_};
    const auto failures = style.gate ? comparison.failures(*style.gate) : std::vector<const diff::Row*>{};
    try {
      if (!only_picture) write(comparison, style);
    } catch (const ClosedPipe&) {
      // `hodo diff | head` must not turn a failed gate into a success.
      if (failures.empty()) throw;
    }
    const int status = finish(comparison.ledger, replay_.strict);
    return report_failures(failures) ? exit_gate_failed : status;
  }

 private:
  diff::Comparison compare(const diff::Sides& files, const std::string& picture_path) {
    if (are_saved_results(files)) {
      if (!picture_path.empty() || !options_.filter.empty()) {
        throw UsageError{"flame graphs and filters need recordings", "these are results saved by 'hodo stat'"};
      }
      return diff::compare_results(files, options_.event);
    }
    options_.replay = replay_.options;
    if (picture_path.empty()) return diff::compare_recordings(files, options_);
    auto out = Output::open(picture_path);
    diff::StackComparison stacks{files.before.size(), files.after.size()};
    auto comparison = diff::compare_recordings(files, options_, &stacks);
    output::write_diff_flame_graph(out, comparison, stacks);
    out.commit();
    return comparison;
  }

  void write(const diff::Comparison& comparison, const output::DiffStyle& style) const {
    auto out = Output::open(output_);
    if (format_ == Format::text) output::write_diff_text(out, comparison, style);
    if (format_ == Format::json) output::write_diff_json(out, comparison, style);
    if (format_ == Format::csv) output::write_diff_csv(out, comparison, style);
    out.commit();
  }

  [[nodiscard]] bool report_failures(const std::vector<const diff::Row*>& failures) const {
    if (failures.empty()) return false;
    const auto others = failures.size() > 1 ? fmt::format(", and {}", counted(failures.size() - 1, "other")) : "";
    const auto worst =
        std::find_if(failures.begin(), failures.end(), [](auto* row) { return row->kind != diff::RowKind::total; });
    print_diagnostic(
        "gate failed",
        fmt::format("grew by more than {}%: {}{}", *fail_above_,
                    output::describe_change(worst == failures.end() ? *failures.front() : **worst), others),
        "");
    return true;
  }

  std::vector<std::string> words_;
  ReplayFlags replay_;
  diff::RecordingOptions options_;
  std::optional<double> fail_above_;
  double least_share_ = diff::Gate{}.least_share;
  std::uint64_t limit_ = output::DiffStyle{}.most_functions;
  bool full_names_ = false;
  std::string flame_graph_;
  std::string output_;
  Format format_ = Format::text;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hodo::cli
