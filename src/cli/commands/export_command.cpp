#include <fmt/format.h>

#include <filesystem>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "cli/command.hpp"
#include "cli/export_formats.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/input_files.hpp"
#include "kernel/child.hpp"
#include "results/result_json.hpp"

namespace hodo::cli {
namespace {

/// Waits for the opener, which returns at once unless it is itself a browser.
void open_in_browser(const std::string& path) {
  // By convention it lists shell commands to try in turn, with %s for the address.
  std::string script;
  for (const std::string_view entry : split(environment_value("BROWSER"), ":")) {
    const std::size_t mark = std::min(entry.find("%s"), entry.size());
    script += fmt::format(R"({}{}{}"$1"{})", script.empty() ? "" : " || ", entry.substr(0, mark),
                          mark == entry.size() ? " " : "", entry.substr(std::min(mark + 2, entry.size())));
  }
  const std::string opener = script.empty() ? "xdg-open" : "$BROWSER";
  if (script.empty()) script = R"(xdg-open "$1")";
  const auto failure = [&](const std::string& cause) {
    return Error{fmt::format("wrote '{}', but could not open it", path), cause,
                 "open it yourself, or name a browser in $BROWSER"};
  };
  auto child = kernel::Child::hold({"sh", "-c", script, "sh", std::filesystem::absolute(path)});
  try {
    child.release();
  } catch (const Error& error) {
    throw failure(error.what());
  }
  if (const int status = child.wait().shell_code(); status != 0)
    throw failure(fmt::format("{} ended with status {}", opener, status));
}

template <class Test>
std::string export_format_names(Test test) {
  std::string names;
  for (const auto& format : export_formats()) {
    if (test(format)) names += fmt::format("{}{}", names.empty() ? "" : ", ", format.name);
  }
  return names;
}

class ExportCommand final : public Command {
 public:
  /// `hodo view` is the export of a page, which it then opens.
  explicit ExportCommand(bool opens) : opens_{opens}, format_name_{opens ? "html" : ""} {}

  [[nodiscard]] Help help() const override {
    if (opens_) {
      return {"Open a recording or saved counts in the browser", "[FLAGS]",
              "Writes one HTML page that needs no network, by default as INPUT.html, and opens it with $BROWSER or "
              "xdg-open.",
              "hodo view\nhodo view --with-source\nhodo view -i after.data --compare before.data"};
    }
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
    if (!opens_)
      flags.option("--to", "FORMAT", format_name_,
                   export_format_names([](auto&) { return true; }) + " (default: by the ending of -o)");
    flags_.replay.declare(flags);
    add_output_flag(flags, output_);
    add_event_flag(flags, flags_.replay.query.filter);
    add_filter_flags(flags, flags_.replay.query.filter);
    flags.flag("--with-source", flags_.with_source,
               "In an HTML page, include the source lines of the heaviest functions");
    flags.option("--compare", "FILE", flags_.earlier, "In an HTML page, show the changes since this recording");
    if (!opens_)
      flags.duration("--min-duration", flags_.min_duration, std::chrono::nanoseconds{1},
                     "For perfetto, leave out traced calls shorter than this, such as 10us");
    flags.flag("--full-detail", flags_.full_detail, "Keep every stack in an HTML page, however large it gets");
    flags.flag("--with-arguments", flags_.with_arguments,
               "Include the measured command's arguments, which may hold secrets");
  }

  int run() override {
    const auto& format = chosen_format();
    if (format.name != "html" && (flags_.with_source || !flags_.earlier.empty()))
      throw UsageError{"--with-source and --compare are for HTML pages", "",
                       "give --to html, or use 'hodo annotate' or 'hodo diff'"};
    if (opens_ && output_ == "-")
      throw UsageError{"a browser needs a file", "", "for a pipe, use 'hodo export --to html'"};
    if (opens_ && output_.empty()) output_ = (flags_.replay.input == "-" ? "perf" : flags_.replay.input) + ".html";
    auto out = Output::open(output_);
    if (format.is_binary) refuse_terminal(out, format.name);
    const auto ledger = write(format, out);
    out.commit();
    const int status = finish(ledger, flags_.replay.strict);
    if (opens_) open_in_browser(output_);
    return status;
  }

 private:
  [[nodiscard]] const ExportFormat& chosen_format() const {
    for (const auto& format : export_formats()) {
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
    if (is_counts && (flags_.with_source || !flags_.earlier.empty()))
      throw UsageError{"--with-source and --compare need recordings", "", "compare saved counts with 'hodo diff'"};
    if (is_counts) {
      auto result = results::read_result(path);
      if (!flags_.with_arguments && !result.command.empty() && result.target.starts_with('\''))
        result.target = fmt::format("'{}'", result.command.front());
      format.from_counts(out, result, base_name(path));
      return result.ledger;
    }
    return export_recording(format, flags_, out);
  }

  bool opens_;
  ExportFlags flags_;
  std::string format_name_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(false); }
std::unique_ptr<Command> make_view_command() { return std::make_unique<ExportCommand>(true); }

}  // namespace hodo::cli
