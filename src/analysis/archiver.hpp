#pragma once

#include "replay/scan/session.hpp"
#include "symbols/locate/archive.hpp"

namespace hodo::analysis {

/// Replays the session once, and gives every file that a later report may need. `with_sources` adds the source files
/// of the functions that have samples.
[[nodiscard]] symbols::ArchivedFiles collect_files(replay::Session& session, bool with_sources);

}  // namespace hodo::analysis
