#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/display.hpp"
#include "base/text.hpp"

namespace hodo::cli {

std::string flag_synopsis(const Flags::Entry& entry) {
  std::string text = entry.letter != 0 ? std::string{'-', entry.letter} : "";
  for (const auto& name : entry.long_names) text += (text.empty() ? "--" : ", --") + name;
  if (entry.takes == Flags::Takes::value) text += " " + entry.value_name;
  if (entry.takes == Flags::Takes::attached_value) {
    text += fmt::format("[{}{}]", entry.long_names.empty() ? "" : "=", entry.value_name);
  }
  return text;
}

void write_overview(Output& out, std::span<const CommandEntry> commands) {
  out.append("Count, sample and trace programs on Linux.\n\nUsage: hodo COMMAND [FLAGS]\n\nCommands:\n");
  for (const auto& entry : commands) out.print("  {:10}{}\n", entry.name, entry.make()->help().summary);
  out.append("\nExamples:\n  hodo stat -- ./app\n  hodo record -g -- ./app && hodo report\n  hodo report --help\n");
}

void write_command_help(Output& out, std::string_view name, const Help& help, const Flags& flags) {
  constexpr std::size_t help_column = 30;
  const std::size_t width = std::min<std::size_t>(out.terminal_width() > 0 ? out.terminal_width() : 100, 120);
  out.print("{}.\n\nUsage: hodo {} {}\n", help.summary, name, help.usage);
  for (auto rest = trim(help.description); !rest.empty();) {
    const auto paragraph = rest.substr(0, rest.find("\n\n"));
    out.append('\n');
    append_wrapped(out, paragraph, 0, width);
    rest = trim(rest.substr(paragraph.size()));
  }
  out.append("\nFlags:\n");
  for (const auto& entry : flags.entries()) {
    const auto synopsis = "  " + flag_synopsis(entry);
    out.left(synopsis, help_column);
    if (synopsis.size() + 2 > help_column) {
      out.truncate(out.size() - (std::max(synopsis.size(), help_column) - synopsis.size()));
      out.append('\n');
      out.fill(help_column);
    }
    append_wrapped(out, entry.help, help_column, width);
  }
  out.append("\nExamples:\n");
  for (const auto example : split(help.examples, "\n")) out.print("  {}\n", example);
}

}  // namespace hodo::cli
