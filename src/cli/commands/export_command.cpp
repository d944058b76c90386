#include <fmt/format.h>

#include "analysis/aggregate.hpp"
#include "analysis/tabulate.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/empty_profile.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/replay_flags.hpp"
#include "cli/input_files.hpp"
#include "cli/leave_to_exit.hpp"
#include "output/counts/openmetrics.hpp"
#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/perfetto/perfetto.hpp"
#include "output/export/pprof.hpp"
#include "output/html/html.hpp"
#include "profile/simplify.hpp"
#include "results/result_json.hpp"

namespace hodo::cli {
namespace {

struct ExportFlags {
  ReplayFlags replay;

  bool full_detail = false;
  bool with_arguments = false;
  std::optional<std::chrono::nanoseconds> min_duration;
};

/// A recorder's command line up to the first word that may be the measured program, or with its name after "--".
std::vector<std::string> without_arguments(std::vector<std::string> words) {
  const auto divider = std::ranges::find(words, "--");
  auto end = words.begin() + std::min<std::ptrdiff_t>(2, std::ssize(words));
  while (end != divider && end != words.end() && end->starts_with('-')) ++end;
  words.erase(end == divider && words.end() - end > 1 ? end + 2 : end, words.end());
  return words;
}

/// A recording that is open but not yet scanned, so that each format can say what it needs of it.
struct ExportJob {
  std::unique_ptr<replay::Session> session;
  analysis::Request request;
  const ExportFlags& flags;
  Output& out;

  profile::Profile aggregate() {
    request.joins_core_types = true;
    auto profile = analysis::aggregate(*session, request);
    leave_to_exit(std::move(session));
    explain_if_empty(profile);
    if (profile.has_kernel_addresses()) out.keep_private();
    if (!flags.with_arguments) profile.command_line = without_arguments(profile.command_line);
    return profile;
  }

  /// For a format that shows one event's stacks under their threads' names.
  profile::Profile aggregate_one_event() {
    request.keys = {profile::sort_key("comm")};
    auto profile = aggregate();
    warn_unless_stacks(profile);
    const auto& shown = profile.events[profile.main_event()];
    std::vector<std::string_view> others;
    for (const auto& event : profile.events) {
      if (&event != &shown && !event.selected.empty()) others.emplace_back(event.name);
    }
    if (!others.empty())
      notice(fmt::format("showing {}; --event chooses another: {}", shown.name, fmt::join(others, ", ")));
    return profile;
  }
};

Ledger export_folded(ExportJob& job) {
  const auto profile = job.aggregate_one_event();
  output::write_folded(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_flame_graph(ExportJob& job) {
  const auto profile = job.aggregate_one_event();
  output::write_flame_graph(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_pprof(ExportJob& job) {
  job.request.keys = {profile::sort_key("comm")};
  job.request.query.columns.lines = job.request.query.columns.offsets = true;
  const auto profile = job.aggregate();
  output::write_pprof(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_html(ExportJob& job) {
  job.request.timeline = true;
  auto profile = job.aggregate();
  warn_unless_stacks(profile);
  if (!job.flags.full_detail) simplify(profile, output::page_budget);
  output::write_profile_html(job.out, profile, profile.main_event());
  return profile.ledger;
}

Ledger export_perfetto(ExportJob& job) {
  const replay::FilterOptions& filter = job.request.query.filter;
  if (job.session->recording().may_have_kernel_addresses()) job.out.keep_private();
  output::perfetto::TraceWriter writer{job.out};
  const auto table = analysis::tabulate(*job.session, job.request.query, &writer.calls());
  leave_to_exit(std::move(job.session));
  return writer.finish(table, !filter.empty() || filter.least_call_ns != 0);
}

struct ExportFormat {
  std::string_view name;
  std::string_view endings;  ///< Of file names that choose it without --to.
  bool is_binary = false;
  /// Each is null if the format cannot hold that kind of input.
  Ledger (*from_recording)(ExportJob&) = nullptr;
  void (*from_counts)(Output&, const results::StatResult&, std::string_view title) = nullptr;
};

constexpr ExportFormat export_formats[] = {
    {.name = "html", .endings = ".html .htm", .from_recording = export_html, .from_counts = output::write_counts_html},
    {.name = "flamegraph", .endings = ".svg", .from_recording = export_flame_graph},
    {.name = "folded", .endings = ".folded", .from_recording = export_folded},
    {.name = "pprof", .endings = ".pb.gz .pprof", .is_binary = true, .from_recording = export_pprof},
    {.name = "openmetrics", .endings = ".prom", .from_counts = output::write_openmetrics},
    {.name = "perfetto", .endings = ".pftrace .perfetto-trace", .is_binary = true, .from_recording = export_perfetto},
};

template <class Test>
std::string export_format_names(Test test) {
  std::string names;
  for (const auto& format : export_formats) {
    if (test(format)) names += fmt::format("{}{}", names.empty() ? "" : ", ", format.name);
  }
  return names;
}

class ExportCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.summary = "Write a recording or saved counts for a viewer",
            .usage = "--to FORMAT [FLAGS]",
            .description =
                "Exports are symbolized and weighted by period, carry the warnings, and need neither the recording nor "
                "its binaries. The input may also be the JSON that 'hodo stat' saved.",
            .examples =
                "hodo export --to html -o profile.html\n"
                "hodo export --to flamegraph --comms server -o flames.svg\n"
                "hodo export --to pprof -o profile.pb.gz\n"
                "hodo export --to perfetto --min-duration 1us -o calls.pftrace\n"
                "hodo export -i counts.json --to html -o counts.html"};
  }

  void declare(Flags& flags) override {
    flags.option("--to", "FORMAT", format_name_,
                 export_format_names([](auto&) { return true; }) + " (default: by the ending of -o)");
    flags_.replay.declare(flags);
    add_output_flag(flags, output_);
    add_event_flag(flags, flags_.replay.query.filter);
    add_filter_flags(flags, flags_.replay.query.filter);
    flags.duration("--min-duration", flags_.min_duration, std::chrono::nanoseconds{1},
                   "For perfetto, leave out traced calls shorter than this, such as 10us");
    flags.flag("--full-detail", flags_.full_detail, "Keep every stack in an HTML page, however large it gets");
    flags.flag("--with-arguments", flags_.with_arguments,
               "Include the measured command's arguments, which may hold secrets");
  }

  int run() override {
    const auto& format = chosen_format();
    auto out = Output::open(output_);
    if (format.is_binary) refuse_terminal(out, format.name);
    const auto ledger = write(format, out);
    out.commit();
    return finish(ledger, flags_.replay.strict);
  }

 private:
  [[nodiscard]] const ExportFormat& chosen_format() const {
    for (const auto& format : export_formats) {
      if (equal_ignoring_case(format.name, format_name_)) return format;
      for (const auto ending : split(format.endings, " ")) {
        if (format_name_.empty() && to_lower(output_).ends_with(ending)) return format;
      }
    }
    throw UsageError{format_name_.empty() ? "no format given" : fmt::format("unknown format '{}'", format_name_), "",
                     "give --to and one of " + export_format_names([](auto&) { return true; })};
  }

  Ledger write(const ExportFormat& format, Output& out) const {
    const auto& path = flags_.replay.input;
    const auto kind = kind_of_input(path);
    // A pipe is taken for a recording where the format allows one.
    const bool is_counts = kind == InputKind::unseen ? !format.from_recording : kind == InputKind::saved_result;
    if (is_counts ? !format.from_counts : !format.from_recording) {
      const auto fits = [&](const ExportFormat& other) {
        return is_counts ? other.from_counts != nullptr : other.from_recording != nullptr;
      };
      throw Error{fmt::format("cannot export '{}' to {}", path, format.name),
                  fmt::format("it is {}a result saved by 'hodo stat'", is_counts ? "" : "not "),
                  "give --to and one of " + export_format_names(fits)};
    }
    if (is_counts) {
      auto result = results::read_result(path);
      if (!flags_.with_arguments && !result.command.empty() && result.target.starts_with('\''))
        result.target = fmt::format("'{}'", result.command.front());
      format.from_counts(out, result, base_name(path));
      return result.ledger;
    }
    ExportJob job{flags_.replay.open(), {flags_.replay.query}, flags_, out};
    if (flags_.min_duration)
      job.request.query.filter.least_call_ns = static_cast<std::uint64_t>(flags_.min_duration->count());
    return format.from_recording(job);
  }

  ExportFlags flags_;
  std::string format_name_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hodo::cli
