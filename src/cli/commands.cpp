#include "cli/commands.hpp"

namespace hodo::cli {

std::span<const CommandEntry> all_commands() {
  static constexpr CommandEntry commands[] = {
      {"stat", make_stat_command},
      {"regions", make_regions_command},
      {"record", make_record_command},
      {"top", make_top_command},
      {"report", make_report_command},
      {"view", make_view_command},
      {"query", make_query_command},
      {"waits", make_waits_command},
      {"slow", make_slow_command},
      {"annotate", make_annotate_command},
      {"script", make_script_command},
      {"check", make_check_command},
      {"trace", make_trace_command},
      {"export", make_export_command},
      {"diff", make_diff_command},
      {"merge", make_merge_command},
      {"archive", make_archive_command},
      {"list", make_list_command},
      {"doctor", make_doctor_command},
      {"topology", make_topology_command},
      {"tables", make_tables_command},
      {"evlist", make_evlist_command},
      {"buildid-list", make_buildid_list_command},
      {"manual", make_manual_command},
  };
  return commands;
}

}  // namespace hodo::cli
