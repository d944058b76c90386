#pragma once

#include "profile/profile.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// A profile by function with no group keys, whose events have `self_variances`. The scan goes by time, as the order of
/// the samples is what tells how large their error is.
[[nodiscard]] profile::Profile aggregate_with_variances(replay::Session& session, replay::Query query);

}  // namespace hodo::analysis
