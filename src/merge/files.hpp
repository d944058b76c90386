// `hodo merge` as library calls. A file that cannot be used is named in the ledger; only having none is an Error.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "merge/profile_merger.hpp"
#include "results/result.hpp"

namespace hodo::merge {

[[nodiscard]] results::StatResult merge_saved_counts(const std::vector<std::string>& files,
                                                     std::optional<std::uint64_t> expected_ranks, bool keep_rows);

[[nodiscard]] MergedProfile merge_recordings(const std::vector<std::string>& files,
                                             std::optional<std::uint64_t> expected_ranks,
                                             const std::function<profile::Profile(const std::string&)>& read);

}  // namespace hodo::merge
