#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"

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

std::vector<std::string_view> paragraphs_of(std::string_view text) {
  std::vector<std::string_view> paragraphs;
  for (text = trim(text); !text.empty(); text = trim(text.substr(paragraphs.back().size()))) {
    paragraphs.push_back(text.substr(0, text.find("\n\n")));
  }
  return paragraphs;
}

void write_overview(Output& out) {
  out.append("Count, sample and trace programs on Linux.\n\nUsage: hodo COMMAND [FLAGS]\n\nCommands:\n");
  for (const auto& entry : all_commands()) out.print("  {:14}{}\n", entry.name, entry.make()->help().summary);
  out.append("\nExamples:\n  hodo stat -- ./app\n  hodo record -g -- ./app && hodo report\n  hodo report --help\n");
}

void write_command_help(Output& out, std::string_view name, const Help& help, const Flags& flags) {
  constexpr std::size_t help_column = 30;
  const std::size_t width = std::min<std::size_t>(out.terminal_width() > 0 ? out.terminal_width() : 100, 120);
  out.print("{}.\n\nUsage: hodo {} {}\n", help.summary, name, help.usage);
  for (const auto paragraph : paragraphs_of(help.description)) {
    out.append('\n');
    append_wrapped(out, paragraph, 0, width);
  }
  out.append("\nFlags:\n");
  for (const auto& entry : flags.entries()) {
    const auto synopsis = "  " + flag_synopsis(entry);
    const bool fits = synopsis.size() + 2 <= help_column;
    out.append(fits ? synopsis : synopsis + '\n');
    out.fill(help_column - (fits ? synopsis.size() : 0));
    append_wrapped(out, entry.help, help_column, width);
  }
  out.append("\nExamples:\n");
  for (const auto example : split(help.examples, "\n")) out.print("  {}\n", example);
}

}  // namespace hodo::cli
