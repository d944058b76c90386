#include "cli/common_flags.hpp"

#include <fmt/format.h>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/files.hpp"
#include "base/output.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace hodo::cli {

void add_input_flag(Flags& flags, std::string& path) {
  path = "perf.data";
  flags.option("-i,--input", "FILE", path, "Read this file; - is standard input (default: perf.data)");
}

void add_output_flag(Flags& flags, std::string& path) {
  flags.option("-o,--output", "FILE", path, "Write the result here; an existing file is kept as FILE.old");
}

void add_format_flag(Flags& flags, Format& format) {
  const auto choose = [&format](const std::string& text) {
    const auto name = to_lower(text);
    if (name != "text" && name != "json" && name != "csv") {
      throw UsageError{fmt::format("unknown format '{}'", text), "", "use text, json or csv"};
    }
    format = name == "json" ? Format::json : name == "csv" ? Format::csv : Format::text;
  };
  flags.option("--format", "text|json|csv", choose, "The form of the result (default: text)");
}

void add_threads_flag(Flags& flags, unsigned& count) {
  count = default_thread_count();
  const auto choose = [&count](const std::string& text) {
    const auto number = parse_unsigned(text);
    if (!number || *number < 1 || *number > 256) {
      throw UsageError{fmt::format("bad value '{}' for --threads", text), "", "give a number from 1 to 256"};
    }
    count = static_cast<unsigned>(*number);
  };
  flags.option("--threads", "N", choose, "Work with this many threads (default: one a CPU, up to 16)");
}

void add_strict_flag(Flags& flags, bool& strict) {
  flags.flag("--strict", strict, "Exit with status 3 if there is any warning");
}

int finish(const Ledger& ledger, bool strict) {
  for (const auto& warning : ledger.warnings()) {
    print_diagnostic("warning", fmt::format("{} [{}]", warning.message, warning.code), warning.remedy);
  }
  return strict && !ledger.empty() ? exit_gate_failed : exit_ok;
}

void notice(std::string_view message) { print_diagnostic("", message, ""); }

void print_diagnostic(std::string_view kind, std::string_view message, std::string_view remedy) {
  auto out = Output::standard_error();
  const auto width = out.terminal_width();
  const auto line = [&](std::string_view label, std::string_view text) {
    out.append(label);
    if (width == 0) return out.print("{}\n", printable(text));
    append_wrapped(out, printable(text), label.size(), width);
  };
  line(kind.empty() ? "hodo: " : fmt::format("hodo: {}: ", kind), message);
  if (!remedy.empty()) line("  remedy: ", remedy);
  // With standard error broken there is nowhere left to complain.
  [[maybe_unused]] const int ignored = write_fully(STDERR_FILENO, to_bytes(out.view()));
}

}  // namespace hodo::cli
