#include "cli/manual_pages.hpp"

#include <fmt/format.h>

#include "base/core/version.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"

namespace hodo::cli {
namespace {

/// One line of text that roff takes literally.
std::string roff_text(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text)
    line += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '\n' ? " " : std::string{c};
  return line;
}

Output begin_page(const std::string& folder, const std::string& name, std::string_view summary,
                  std::string_view usage) {
  auto out = Output::open(fmt::format("{}/{}.1", folder, name));
  out.print(".TH {} 1 \"\" \"hodo {}\" Hodoscope\n.SH NAME\n{} \\- {}\n", to_upper(name), version(), name,
            roff_text(summary));
  out.print(".SH SYNOPSIS\n{}\n.SH DESCRIPTION\n", roff_text(usage));
  return out;
}

void write_command_page(const std::string& folder, const CommandEntry& entry) {
  const DeclaredCommand declared{entry};
  const Help help = declared.command->help();
  auto out = begin_page(folder, fmt::format("hodo-{}", entry.name), help.summary,
                        fmt::format("hodo {} {}", entry.name, help.usage));
  for (const auto paragraph : paragraphs_of(help.description)) out.print(".PP\n{}\n", roff_text(paragraph));
  out.append(".SH OPTIONS\n");
  for (const auto& flag : declared.flags.entries()) {
    out.print(".TP\n\\fB{}\\fR\n{}\n", roff_text(flag_synopsis(flag)), roff_text(flag.help));
  }
  out.append(".SH EXAMPLES\n.nf\n");
  for (const auto example : split(help.examples, "\n")) out.print("{}\n", roff_text(example));
  out.append(".fi\n.SH SEE ALSO\n.BR hodo (1)\n");
  out.commit();
}

}  // namespace

void write_manual_pages(const std::string& folder) {
  auto out = begin_page(folder, "hodo", "count, sample and trace programs on Linux", "hodo COMMAND [FLAGS]");
  out.append("Results go to standard output, and warnings about how far they can be trusted to standard error.\n");
  out.append(".SH COMMANDS\n");
  for (const auto& entry : all_commands()) {
    write_command_page(folder, entry);
    out.print(".TP\n.BR hodo\\-{} (1)\n{}\n", entry.name, roff_text(entry.make()->help().summary));
  }
  out.append(
      ".SH EXIT STATUS\n0 for a result, even a partial one that says so; 1 for no result; 2 for bad usage; 3 if a gate "
      "failed. stat and record pass on the measured program's status.\n"
      ".SH SEE ALSO\nThe manual in share/doc/hodo.\n");
  out.commit();
}

}  // namespace hodo::cli
