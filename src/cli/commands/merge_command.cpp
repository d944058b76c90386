#include <fmt/core.h>

#include <algorithm>

#include "analysis/aggregate.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/input_files.hpp"
#include "cli/stat_views.hpp"
#include "merge/files.hpp"
#include "output/counts/stat_view.hpp"
#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/pprof.hpp"
#include "output/report/merged_profile.hpp"

namespace hodo::cli {
namespace {

class MergeCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"Join the results of a job's ranks into one", "[FLAGS] FILE|FOLDER...",
            "Takes results saved by 'hodo stat --format json', or recordings. Gives the totals, with the least, the "
            "greatest and the mean over ranks and the imbalance (max / mean - 1), and names ranks that are missing or "
            "damaged.\n\nMerged counts in JSON are a saved result like any other, for 'hodo diff' and 'hodo export'.",
            "mpirun -n 4 hodo stat --format json -o stat.%h.%r.json -- ./solver\n"
            "hodo merge stat.*.json\n"
            "hodo merge stat.*.json -o job.json\n"
            "hodo merge --to flamegraph -o job.svg perf.*.data"};
  }

  void declare(Flags& flags) override {
    flags.option("-i,--input", "FILE", inputs_, "Another way to name a file; may be repeated");
    add_output_flag(flags, output_path_);
    const auto choose = [this](const std::string& text) { format_ = to_lower(text); };
    flags.option("--format,--to", "FORMAT", choose,
                 "text, json or csv; for recordings also folded, flamegraph or pprof (default: text, unless -o ends in "
                 ".json or .csv)");
    flags.bounded("--ranks", "N", expected_ranks_, {0, merge::Roster::max_ranks},
                  "The job had this many ranks (default: what the files say)");
    flags.flag("--per-rank", per_rank_, "Also give each rank's counts");
    flags.option("--rows", "N", most_rows_, "Show this many functions as text; 0 is all (default: 30)");
    add_event_flag(flags, replay_.query.filter);
    add_filter_flags(flags, replay_.query.filter);
    replay_.declare_options(flags);
    flags.operands(inputs_);
  }

  int run() override {
    if (inputs_.empty()) throw UsageError{"no files to merge", "", "name the file of each rank, or their folder"};
    if (format_.empty()) format_ = split(format_names, "|")[raw(ResultFlags{output_path_}.format())];
    const auto files = files_named_by(inputs_);
    auto out = Output::open(output_path_);
    return are_recordings(files) ? merge_recordings(files, out) : merge_counts(files, out);
  }

 private:
  /// The first file that is recognisably either kind decides.
  static bool are_recordings(const std::vector<std::string>& files) {
    for (const std::string& path : files) {
      const auto kind = kind_of_input(path);
      if (kind == InputKind::recording || kind == InputKind::saved_result) return kind == InputKind::recording;
    }
    return false;
  }

  [[nodiscard]] UsageError unfit_format(std::string_view kind, std::string_view choices) const {
    return {fmt::format("merged {} have no format '{}'", kind, format_), "", fmt::format("use {}", choices)};
  }

  int merge_counts(const std::vector<std::string>& files, Output& out) const {
    if (format_ != "text" && format_ != "json" && format_ != "csv") {
      throw unfit_format("counts", "text, json or csv; 'hodo export' takes the JSON further");
    }
    if (!replay_.query.filter.empty() || !replay_.query.filter.event.empty()) {
      throw UsageError{"filters need recordings", "these are results saved by 'hodo stat'"};
    }
    const auto result = merge::merge_saved_counts(files, expected_ranks_, per_rank_);
    const auto format = static_cast<Format>(parse_choice("--format", format_, format_names));
    return deliver(out, result.ledger, replay_.strict, [&] { make_stat_view(out, format)->finish(result); });
  }

  int merge_recordings(const std::vector<std::string>& files, Output& out) const {
    const auto choices = split("text json csv folded flamegraph pprof", " ");
    if (std::find(choices.begin(), choices.end(), format_) == choices.end()) {
      throw unfit_format("recordings", "text, json, csv, folded, flamegraph or pprof");
    }
    if (format_ == "pprof") refuse_terminal(out, format_);
    std::shared_ptr<symbols::Library> shared_binaries;
    const auto merged = merge::merge_recordings(files, expected_ranks_, [&](const std::string& file) {
      auto recording = perfdata::Recording::open(file);
      // Ranks run the same binaries, so those are parsed once. An archive brings its own.
      const bool shares = recording.archived_files().empty();
      analysis::OpenOptions options = replay_.options;
      options.session.library = shares ? shared_binaries : nullptr;
      options.session.progress = false;
      const auto session = open_session(std::move(recording), options);
      if (shares) shared_binaries = session->library();
      return analysis::aggregate(*session, {replay_.query});
    });
    const profile::Profile& profile = merged.profile;
    if (profile.has_kernel_addresses()) out.keep_private();
    return deliver(out, profile.ledger, replay_.strict, [&] {
      if (format_ == "text") output::write_merged_profile_text(out, merged, most_rows_);
      if (format_ == "json") output::write_merged_profile_json(out, merged);
      if (format_ == "csv") output::write_merged_profile_csv(out, merged);
      if (format_ == "folded") output::write_folded(out, profile, profile.main_event());
      if (format_ == "flamegraph") output::write_flame_graph(out, profile, profile.main_event());
      if (format_ == "pprof") output::write_pprof(out, profile, profile.main_event());
    });
  }

  std::vector<std::string> inputs_;
  std::string output_path_;
  std::string format_;
  std::optional<std::uint64_t> expected_ranks_;
  std::uint64_t most_rows_ = 30;
  bool per_rank_ = false;
  ReplayFlags replay_;
};

}  // namespace

std::unique_ptr<Command> make_merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace hodo::cli
