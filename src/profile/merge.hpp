#pragma once

#include <deque>

#include "profile/collector.hpp"

namespace hodo::profile {

/// Joins and names what the workers collected, and frees their trees: fills the profile's frames, binaries, groups and
/// timeline. Everything is put in order of name, so the result does not depend on which worker saw what.
void merge_collectors(const replay::Session& session, const Request& request, std::deque<Collector>& collectors,
                      Profile& profile);

}  // namespace hodo::profile
