#pragma once

#include "profile/waits.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

struct SlowRequest {
  replay::Query query;
  std::string region;  ///< Or a function of a trace. Empty: the region with the most time.
  std::optional<std::uint64_t> slower_than_ns;
  std::size_t shown_call = 0;  ///< 0 is the slowest.
};

/// Compares the slowest calls with the others. Throws an Error if the recording has none of that name.
[[nodiscard]] profile::SlowCalls explain_slow_calls(replay::Session& session, const SlowRequest& request);

}  // namespace hodo::analysis
