#pragma once

#include <span>
#include <string>
#include <vector>

#include "events/encoder.hpp"
#include "events/options.hpp"
#include "events/syntax.hpp"
#include "events/tables.hpp"

namespace hodo::events {

/// The events that one item of a list stands for: one, unless it has wildcards. `inherited` are the
/// modifiers of its group.
[[nodiscard]] std::vector<EncodedEvent> look_up_event(const EventSyntax& syntax, const Modifiers& inherited,
                                                      const Machine& machine, const Tables& tables,
                                                      std::span<const std::string> caller_terms);

}  // namespace hodo::events
