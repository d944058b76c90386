#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/error.hpp"

// The shape of an event list, before any name in it is looked up.

namespace hodo::events {

inline constexpr std::size_t max_event_list_size = 1 << 20;

/// "umask=0x3" or "edge".
struct Term {
  std::string name;
  std::optional<std::string> value;
};

/// HEAD[/TERMS/][MODIFIERS], where HEAD is words joined by colons.
struct EventSyntax {
  std::string text;
  std::vector<std::string> head;
  std::optional<std::vector<Term>> terms;
  std::string modifiers;  ///< Only those after the closing slash.
};

struct GroupSyntax {
  std::string text;
  std::vector<EventSyntax> events;
  bool braced = false;
  std::string modifiers;
};

[[nodiscard]] std::vector<GroupSyntax> parse_event_list(std::string_view list);

/// Comma-separated terms. Errors name `event`.
[[nodiscard]] std::vector<Term> parse_terms(std::string_view terms, std::string_view event);

/// The error for an event that was typed wrongly.
[[nodiscard]] UsageError bad_event(std::string_view event, const std::string& cause, std::string remedy = {});

/// "did you mean 'a' or 'b'?", or `otherwise` if nothing is close to `typed`.
[[nodiscard]] std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates,
                                     std::string otherwise);

}  // namespace hodo::events
