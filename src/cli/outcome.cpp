#include "cli/outcome.hpp"

#include <fmt/format.h>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"

namespace hodo::cli {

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

void notice(std::string_view message) { print_diagnostic("", message, ""); }

void print_warnings(const Ledger& ledger) {
  for (const auto& warning : ledger.warnings()) {
    print_diagnostic("warning", fmt::format("{} [{}]", warning.message, warning.code), warning.remedy);
  }
}

int finish_listing(bool is_complete, const std::string& name) {
  if (!is_complete)
    print_diagnostic("warning", "'" + name + "' is damaged or unfinished, so this may be partial",
                     "'hodo check' says what is missing");
  return exit_ok;
}

int finish(const Ledger& ledger, bool strict) {
  print_warnings(ledger);
  return gate_status(ledger, strict);
}

int deliver(Output& out, const Ledger& ledger, bool strict, const std::function<void()>& write) {
  try {
    write();
    out.commit();
  } catch (const ClosedPipe&) {
    return finish(ledger, strict) == exit_gate_failed ? exit_gate_failed : exit_closed_pipe;
  }
  return finish(ledger, strict);
}

}  // namespace hodo::cli
