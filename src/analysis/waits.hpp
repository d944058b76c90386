#pragma once

#include "profile/waits.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

struct WaitsRequest {
  replay::Query query;
  std::size_t longest = 10;
  bool lists_threads = true;
  bool critical_path = false;
};

/// One scan of the waits, which the session must have. Memory follows the distinct functions, unless the critical path
/// is wanted.
[[nodiscard]] profile::Waits sum_waits(replay::Session& session, const WaitsRequest& request);

}  // namespace hodo::analysis
