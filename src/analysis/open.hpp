#pragma once

#include <memory>
#include <optional>

#include "replay/scan/session.hpp"
#include "trace/input/itrace.hpp"

namespace hodo::analysis {

struct OpenOptions {
  replay::SessionOptions session;
  /// Without this, a processor trace is passed over.
  std::optional<trace::ItraceOptions> itrace;
};

/// A session with every source that the recording has.
[[nodiscard]] std::unique_ptr<replay::Session> open_session(perfdata::Recording recording, const OpenOptions& options);

}  // namespace hodo::analysis
