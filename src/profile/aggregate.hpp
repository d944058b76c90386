#pragma once

#include <string>

#include "profile/profile.hpp"
#include "profile/sort_key.hpp"
#include "replay/scan/filter.hpp"
#include "replay/scan/options.hpp"

namespace hodo::profile {

/// What to keep of a recording. Whatever is not asked for is summed away.
struct Request {
  /// The sample and branch keys among these become the profile's group keys; a branch key counts branches.
  SortKeys keys;
  Detail detail = Detail::functions;
  bool timeline = false;
  replay::FilterOptions filter;
  std::string event;  ///< Only the event of this name; empty for all.
  /// Keep the stacks that the filter's binaries and functions reject, because callers that it accepts may be on them.
  bool keep_unselected_stacks = false;

  [[nodiscard]] bool counts_branches() const;
  /// Turns on what a session must work out for this request.
  void prepare(replay::Detail& wanted) const;
};

/// By EventId, the events that a typed name chooses; an empty one chooses all. An exact name wins; otherwise "cycles"
/// also means "cycles:u" and "cycles/period=9/". Throws an Error if there is none.
[[nodiscard]] std::vector<bool> events_named(const replay::Session& session, const std::string& typed);

/// One parallel pass over the session's samples. The ledger is the session's, and says so if nothing was selected.
[[nodiscard]] Profile aggregate(replay::Session& session, const Request& request);

/// Adds a warning if no selected sample has a stack.
void warn_unless_stacks(Profile& profile);

}  // namespace hodo::profile
