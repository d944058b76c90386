#pragma once

#include <memory>

#include "recorder/call_writer.hpp"
#include "recorder/recorder.hpp"

namespace hodo::recorder {

/// Puts in each sample the number of the region that its thread was in (see regions/trail/trail.hpp), and gives
/// `next` the regions' calls. Adds what the command needs to `hooks`. Gives `next` back if there is no command, or
/// if programs cannot read the samples' clock. Records pass untouched until some thread meets a marker.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_region_labeller(std::unique_ptr<CallWriter> next,
                                                                   const Settings& settings, Hooks& hooks);

}  // namespace hodo::recorder
