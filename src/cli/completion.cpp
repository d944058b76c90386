#include "cli/completion.hpp"

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "cli/commands.hpp"

namespace hodo::cli {
namespace {

std::vector<std::string> spellings_of(const Flags::Entry& flag) {
  std::vector<std::string> spellings;
  if (flag.letter != 0) spellings.push_back({'-', flag.letter});
  for (const auto& name : flag.long_names) spellings.push_back("--" + name);
  return spellings;
}

/// "text|json|csv" gives "text json csv"; a placeholder such as "FILE" gives nothing.
std::string choices_of(const Flags::Entry& flag) {
  const bool is_list = flag.value_name.find('|') != std::string::npos && flag.value_name == to_lower(flag.value_name);
  return is_list ? fmt::format("{}", fmt::join(split(flag.value_name, "|"), " ")) : "";
}

/// For a description inside single quotes in an _arguments or _describe specification.
std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == ':' || c == '\\') escaped += '\\';
    escaped += c == '\'' ? "'\\''" : std::string{c};
  }
  return escaped;
}

}  // namespace

void write_bash_completion(Output& out) {
  out.append("_hodo() {\n  local word=${COMP_WORDS[COMP_CWORD]} words=\n  if ((COMP_CWORD == 1)); then\n    words='");
  for (const auto& entry : all_commands()) out.print("{} ", entry.name);
  out.append("'\n  else\n    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $word\" in\n");
  for (const auto& entry : all_commands()) {
    const DeclaredCommand declared{entry};
    std::string all;
    for (const auto& flag : declared.flags.entries()) {
      for (const auto& spelling : spellings_of(flag)) {
        all += spelling + ' ';
        const auto choices = choices_of(flag);
        if (!choices.empty()) out.print("      '{} {} '*) words='{}' ;;\n", entry.name, spelling, choices);
      }
    }
    out.print("      '{} '*' -'*) words='{}--help' ;;\n", entry.name, all);
  }
  out.append(
      "    esac\n  fi\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
      "complete -o default -F _hodo hodo\n");
}

void write_zsh_completion(Output& out) {
  out.append("#compdef hodo\nif ((CURRENT == 2)); then\n  local -a subcommands=(\n");
  for (const auto& entry : all_commands())
    out.print("    '{}:{}'\n", entry.name, zsh_text(entry.make()->help().summary));
  out.append("  )\n  _describe command subcommands\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
  for (const auto& entry : all_commands()) {
    const DeclaredCommand declared{entry};
    out.print("  {}) _arguments -S \\\n", entry.name);
    for (const auto& flag : declared.flags.entries()) {
      const auto choices = choices_of(flag);
      const auto value =
          flag.takes != Flags::Takes::value
              ? ""
              : fmt::format(":{}:{}", zsh_text(flag.value_name), choices.empty() ? "_files" : "(" + choices + ")");
      for (const auto& spelling : spellings_of(flag))
        out.print("    '*{}[{}]{}' \\\n", spelling, zsh_text(flag.help), value);
    }
    out.append("    '*:file:_files' ;;\n");
  }
  out.append("esac\n");
}

}  // namespace hodo::cli
