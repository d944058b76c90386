#pragma once

#include <memory>

#include "perfdata/write/sink.hpp"
#include "symbols/locate/search_options.hpp"

namespace hodo::live {

/// Joins the recorder to replay's unwinder: `next` gets call chains where the kernel gave registers and stacks.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_unwinding_filter(std::unique_ptr<perfdata::Sink> next,
                                                                    symbols::SearchOptions search);

}  // namespace hodo::live
