#pragma once

#include "profile/profile.hpp"

namespace hodo::profile {

/// The last few seconds of a live recording. Samples leave it whole, so its figures are true counts.
struct Recent {
  /// Its ledger has the newest finding of each kind, but for lost samples.
  Profile profile;
  std::uint64_t lost = 0;
  // Since the beginning.
  std::uint64_t all_samples = 0;
  std::uint64_t all_lost = 0;
};

}  // namespace hodo::profile
