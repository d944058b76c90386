#pragma once

#include <memory>

#include "perfdata/write/sink.hpp"

namespace hodo::recorder {

/// Passes on the slowest calls of `region` that take longer than `least_ns`, and a sample of the others, with what
/// their threads did meanwhile. All other samples, switches and calls are dropped. What it keeps grows with the
/// logarithm of the number of calls.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_slow_keeper(std::unique_ptr<perfdata::Sink> next, std::string region,
                                                               std::uint64_t least_ns);

}  // namespace hodo::recorder
