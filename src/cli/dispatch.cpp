#include "cli/dispatch.hpp"

#include <fmt/format.h>

#include <new>

#include "base/core/error.hpp"
#include "base/core/version.hpp"
#include "base/io/output.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/input_files.hpp"
#include "cli/outcome.hpp"
#include "cli/perf_spellings.hpp"
#include "cli/process_setup.hpp"

namespace hodo::cli {
namespace {

const CommandEntry& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& entry : all_commands()) {
    if (entry.name == name) return entry;
    names.emplace_back(entry.name);
  }
  refuse_perfs_command(name);
  const auto close = closest_names(name, names, 1);
  throw UsageError{fmt::format("unknown command '{}'", name), "",
                   close.empty() ? "'hodo --help' lists the commands" : fmt::format("did you mean '{}'?", close[0])};
}

int run_command(const CommandEntry& entry, std::span<const std::string> words) {
  bool wants_help = false;
  const auto add_help = [&](Flags& flags) { flags.flag("-h,--help", wants_help, "Show this help"); };
  auto [command, flags] = DeclaredCommand{entry};
  add_help(flags);
  add_perfs_flags(entry.name, flags);
  const Flags::Files files = flags.parse(without_perfs_letters(entry.name, words));
  if (!wants_help) {
    refuse_to_replace_inputs(files);
    return command->run();
  }
  DeclaredCommand without_perfs{entry};
  add_help(without_perfs.flags);
  auto out = Output::open("-");
  write_command_help(out, entry.name, command->help(), without_perfs.flags);
  out.commit();
  return exit_ok;
}

int run_words(std::span<const std::string> words) {
  const std::string first = words.empty() ? "" : words[0];
  const bool is_help = first == "help" || first == "--help" || first == "-h";
  const bool is_version = first == "version" || first == "--version";
  if (is_help && words.size() > 1) return run_command(find_command(words[1]), {{std::string{"--help"}}});
  if (first == "stat" && is_called_perf() && words.size() > 1 && words[1] == "report") {
    std::vector<std::string> ours{words.begin() + 1, words.end()};
    for (std::string& word : ours) {
      if (word.starts_with("-x")) word[1] = 't';
    }
    return run_words(ours);
  }
  if (!words.empty() && !is_help && !is_version) return run_command(find_command(first), words.subspan(1));
  auto out = words.empty() ? Output::standard_error() : Output::open("-");
  if (is_version) {
    // Tools read perf's version to learn which flags it has.
    out.print("{}{}\n", is_called_perf() ? "perf version 6.12.0-hodo-" : "hodo ", version());
  } else {
    write_overview(out);
  }
  out.commit();
  return words.empty() ? exit_bad_usage : exit_ok;
}

}  // namespace

int dispatch(std::span<const std::string> words) {
  try {
    set_up_process();
    return run_words(words);
  } catch (const ClosedPipe&) {
    return exit_closed_pipe;
  } catch (const UsageError& error) {
    print_diagnostic("error", error.what(),
                     error.remedy().empty() ? fmt::format("see 'hodo {} --help'", words[0]) : error.remedy());
    return exit_bad_usage;
  } catch (const Error& error) {
    print_diagnostic("error", error.what(), error.remedy());
  } catch (const std::bad_alloc&) {
    exit_for_lack_of_memory();
  } catch (const std::exception& error) {
    print_diagnostic("error", error.what(), "");
  }
  return exit_no_result;
}

}  // namespace hodo::cli
