#pragma once

#include "base/io/output.hpp"
#include "profile/profile.hpp"
#include "results/result.hpp"

// Pages that need no network and no other file. Their scripts and styles are in html/.

namespace hodo::output {

/// The profile must have a timeline and no group keys. The page opens on `event`.
void write_profile_html(Output& out, const profile::Profile& profile, std::size_t event);

void write_counts_html(Output& out, const results::StatResult& result, std::string_view title);

}  // namespace hodo::output
