#pragma once

#include <memory>
#include <string_view>

#include "cli/flags/flags.hpp"
#include "cli/outcome.hpp"

namespace hodo::cli {

/// What `--help` and the manual page say, besides the flags.
struct Help {
  std::string_view summary;      ///< One line: "Count events while a command runs".
  std::string_view usage;        ///< After "hodo NAME": "[FLAGS] [--] COMMAND...".
  std::string_view description;  ///< Paragraphs, separated by a blank line.
  std::string_view examples;     ///< One command a line.
};

/// One subcommand: a file NAME_command.cpp, and a line in the table of commands.cpp.
class Command {
 public:
  virtual ~Command() = default;

  [[nodiscard]] virtual Help help() const = 0;
  /// Binds flags to members, and does nothing else.
  virtual void declare(Flags& flags) = 0;
  /// Returns the exit status. An Error gives status 1 and a UsageError 2.
  virtual int run() = 0;
};

[[nodiscard]] std::unique_ptr<Command> make_annotate_command();
[[nodiscard]] std::unique_ptr<Command> make_archive_command();
[[nodiscard]] std::unique_ptr<Command> make_buildid_list_command();
[[nodiscard]] std::unique_ptr<Command> make_check_command();
[[nodiscard]] std::unique_ptr<Command> make_diff_command();
[[nodiscard]] std::unique_ptr<Command> make_doctor_command();
[[nodiscard]] std::unique_ptr<Command> make_evlist_command();
[[nodiscard]] std::unique_ptr<Command> make_export_command();
[[nodiscard]] std::unique_ptr<Command> make_list_command();
[[nodiscard]] std::unique_ptr<Command> make_manual_command();
[[nodiscard]] std::unique_ptr<Command> make_merge_command();
[[nodiscard]] std::unique_ptr<Command> make_query_command();
[[nodiscard]] std::unique_ptr<Command> make_record_command();
[[nodiscard]] std::unique_ptr<Command> make_regions_command();
[[nodiscard]] std::unique_ptr<Command> make_report_command();
[[nodiscard]] std::unique_ptr<Command> make_script_command();
[[nodiscard]] std::unique_ptr<Command> make_slow_command();
[[nodiscard]] std::unique_ptr<Command> make_stat_command();
[[nodiscard]] std::unique_ptr<Command> make_tables_command();
[[nodiscard]] std::unique_ptr<Command> make_top_command();
[[nodiscard]] std::unique_ptr<Command> make_topology_command();
[[nodiscard]] std::unique_ptr<Command> make_trace_command();
[[nodiscard]] std::unique_ptr<Command> make_view_command();
[[nodiscard]] std::unique_ptr<Command> make_waits_command();

}  // namespace hodo::cli
