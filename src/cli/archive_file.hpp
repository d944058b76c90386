#pragma once

#include <string>

#include "replay/scan/session.hpp"

namespace hodo::cli {

/// Writes the session's recording and the files that name its addresses to `path`. Returns a line that says so.
[[nodiscard]] std::string write_archive(replay::Session& session, const std::string& path, bool with_sources);

}  // namespace hodo::cli
