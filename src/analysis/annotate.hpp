#pragma once

#include "profile/annotation.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// Annotates each sampled function that is called `name`, or if that is empty, the heaviest. Throws if there is none.
/// Of `wanted`, only the filter and whether it has stand-ins matter. The result's views live as long as the session.
[[nodiscard]] profile::Annotation annotate(replay::Session& session, const replay::Query& wanted,
                                           const std::string& name);

}  // namespace hodo::analysis
