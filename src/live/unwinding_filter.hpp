#pragma once

#include <memory>

#include "perfdata/write/sink.hpp"
#include "symbols/locate/search_options.hpp"

namespace hodo::live {

/// Joins the recorder to replay's unwinder: `next` gets call chains where the kernel gave registers and stacks. Unless
/// `of_all_events`, only the events that serve waits are unwound.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_unwinding_filter(std::unique_ptr<perfdata::Sink> next,
                                                                    symbols::SearchOptions search, bool of_all_events);

}  // namespace hodo::live
