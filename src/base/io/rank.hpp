#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hodo {

/// This process's rank in a job, as the launcher (Open MPI, MPICH, Slurm, PMIx) states it in the environment.
struct JobRank {
  std::string host;
  std::optional<std::uint64_t> rank;
  std::optional<std::uint64_t> local_rank;  ///< Among the ranks on this host.
  std::optional<std::uint64_t> size;

  [[nodiscard]] static JobRank of_this_process();
};

/// Replaces %h by the host, %r by the rank (0 outside a job), %p by the process id and %% by a percent sign.
[[nodiscard]] std::string expand_file_name(std::string_view pattern, const JobRank& job);

}  // namespace hodo
