// The functions of a job, with how unevenly its ranks spend their time in each.
#pragma once

#include "base/io/output.hpp"
#include "merge/profile_merger.hpp"

namespace hodo::output {

/// `most_rows` is for each event; 0 is no limit.
void write_merged_profile_text(Output& out, const merge::MergedProfile& merged, std::size_t most_rows);
void write_merged_profile_json(Output& out, const merge::MergedProfile& merged);
void write_merged_profile_csv(Output& out, const merge::MergedProfile& merged);

}  // namespace hodo::output
