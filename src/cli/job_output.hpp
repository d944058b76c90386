#pragma once

#include <string>

#include "base/io/rank.hpp"

namespace hodo::cli {

/// The file that this rank writes, with %h, %r and %p filled in. Warns if a job's ranks would overwrite each other's.
[[nodiscard]] std::string rank_file_name(const std::string& pattern, const JobRank& job);

}  // namespace hodo::cli
