#pragma once

#include <linux/perf_event.h>

#include "events/options.hpp"
#include "events/syntax.hpp"

namespace hodo::events {

/// Encodes "mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]", and adds what follows to `options`.
[[nodiscard]] perf_event_attr encode_breakpoint(const EventSyntax& syntax, Options& options);

}  // namespace hodo::events
