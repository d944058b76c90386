#include "cli/flags/common_flags.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/core/error.hpp"
#include "base/core/parallel.hpp"
#include "base/text/text.hpp"
#include "cli/piped_input.hpp"

namespace hodo::cli {

void add_input_flag(Flags& flags, std::string& path) {
  const auto choose = [] { return std::string{standard_input_has_recording(default_input) ? "-" : default_input}; };
  flags.input_file("-i,--input", path, choose,
                   "Read this file; - is standard input (default: a recording that is piped in, or else perf.data)");
}

void add_output_flag(Flags& flags, std::string& path) {
  flags.output_file("-o,--output", path, "Write the result here; an existing file is kept as FILE.old");
}

void ResultFlags::declare(Flags& flags) {
  add_output_flag(flags, path);
  declare_format(flags);
}

void ResultFlags::declare_format(Flags& flags) {
  flags.option(
      "--format", format_names,
      [this](const std::string& text) {
        chosen_format = static_cast<Format>(parse_choice("--format", text, format_names));
      },
      "The form of the result (default: text, unless -o ends in .json or .csv)");
}

Format ResultFlags::format() const {
  if (chosen_format) return *chosen_format;
  const auto name = to_lower(path);
  return name.ends_with(".json") ? Format::json : name.ends_with(".csv") ? Format::csv : Format::text;
}

void add_threads_flag(Flags& flags, unsigned& count) {
  count = default_thread_count();
  flags.bounded("--threads", "N", count, {1, 256}, "Work with this many threads (default: one a CPU, up to 16)");
}

void add_strict_flag(Flags& flags, bool& strict) {
  flags.flag("--strict", strict, "Exit with status 3 if there is any warning");
}

void add_event_path_flag(Flags& flags, std::string& folder) {
  flags.option("--event-path", "DIR", folder,
               "Read Intel's or perf's event tables from here (default: $HODO_EVENT_PATH, or those of 'hodo tables')");
}

void add_children_flags(Flags& flags, bool& waits_for_them, bool& takes_earlier_ones) {
  flags.flag("--wait-children", waits_for_them, "Go on until all that the command started has ended too");
  flags.flag("--with-children", takes_earlier_ones, "With -p, also take the children that are running already");
}

void add_groups_flag(Flags& flags, std::vector<std::string>& groups) {
  const auto add = [&groups](const std::string& text) {
    // A comma separates names, unless it is part of a file's name.
    const auto names = split(text, ",");
    if (names.empty() || ::access(text.c_str(), F_OK) == 0) return groups.push_back(text);
    groups.insert(groups.end(), names.begin(), names.end());
  };
  flags.option("-M,--metrics", "GROUP", add, "Measure a metric group, by name or file; may be repeated");
}

void refuse_terminal(const Output& out, std::string_view what) {
  if (out.terminal_width() == 0) return;
  throw UsageError{fmt::format("will not write {} to a terminal", what), "it is binary", "use -o FILE or a pipe"};
}

}  // namespace hodo::cli
