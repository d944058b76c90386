#include "base/io/rank.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text/text.hpp"

namespace hodo {
namespace {

std::optional<std::uint64_t> first_number_in_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return parse_unsigned(value);
  }
  return std::nullopt;
}

}  // namespace

JobRank JobRank::of_this_process() {
  utsname system{};
  ::uname(&system);
  // Slurm comes last: under mpirun inside an allocation, its variables describe the launcher's daemon.
  return {system.nodename,
          first_number_in_environment({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}),
          first_number_in_environment({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}),
          first_number_in_environment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"})};
}

std::string expand_file_name(std::string_view pattern, const JobRank& job) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    switch (pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0') {
      case 'h': name += job.host; break;
      case 'r': name += std::to_string(job.rank.value_or(0)); break;
      case 'p': name += std::to_string(::getpid()); break;
      case '%': name += '%'; break;
      default: name += pattern[i]; continue;
    }
    ++i;
  }
  return name;
}

}  // namespace hodo
