#pragma once

#include "profile/annotation.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// Annotates each sampled function that is called `name`, or if that is empty, the heaviest. Throws if there is none.
/// The result's views live as long as the session.
[[nodiscard]] profile::Annotation annotate(replay::Session& session, const replay::FilterOptions& filter,
                                           const std::string& name);

}  // namespace hodo::analysis
