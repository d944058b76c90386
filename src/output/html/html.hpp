#pragma once

#include "base/io/output.hpp"
#include "diff/comparison.hpp"
#include "profile/annotation.hpp"
#include "profile/profile.hpp"
#include "profile/simplify.hpp"
#include "profile/waits.hpp"
#include "results/result.hpp"
#include "symbols/names.hpp"

// Pages that need no network and no other file. Their scripts and styles are in html/.

namespace hodo::output {

/// What fits an HTML page of 5 MB, beside its extras.
inline constexpr profile::Budget page_budget{.nodes = 400'000,
                                             .cells = 750'000,
                                             .unresolved_frames = 30'000,
                                             .name_bytes = 1'000'000,
                                             .shorten = symbols::shorten};

struct PageExtras {
  std::optional<profile::Waits> waits;
  std::optional<profile::SlowCalls> slow;
  profile::Annotation source;
  std::optional<diff::Comparison> comparison;  ///< With the page's recording as the newer.
};

/// The profile must have a timeline and no group keys. The page opens on `event`.
void write_profile_html(Output& out, const profile::Profile& profile, std::size_t event, const PageExtras& extras = {});

void write_counts_html(Output& out, const results::StatResult& result, std::string_view title);

}  // namespace hodo::output
