#include "cli/job_output.hpp"

#include <fmt/core.h>

#include "cli/outcome.hpp"

namespace hodo::cli {

std::string rank_file_name(const std::string& pattern, const JobRank& job) {
  std::string name = expand_file_name(pattern, job);
  // One rank speaks for all. A script may have put the rank into the name by itself.
  const bool is_file = name != "-" && !name.starts_with("/dev/");
  if (job.rank == 1 && is_file && name == pattern && name.find('1') == std::string::npos) {
    print_diagnostic("warning", fmt::format("other ranks may write '{}' too, and only one can have that name", name),
                     "put %r in the name");
  }
  return name;
}

}  // namespace hodo::cli
