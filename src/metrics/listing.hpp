#pragma once

#include <string>
#include <vector>

#include "events/catalog.hpp"
#include "metrics/group.hpp"

namespace hodo::metrics {

struct ListedMetric {
  std::string name;
  std::string unit;
  std::string group;  ///< Intel's metrics may be in several, separated by semicolons.
  std::string description;
  std::string formula;
};

struct ListedGroup {
  std::string name;
  std::string source;  ///< "built-in", "intel-json" or the file's path.
  std::string summary;
  std::string explanation;
  std::vector<events::ListedEvent> events;
  std::vector<ListedMetric> metrics;
  std::string unavailable;  ///< Why this machine cannot count all of its events.
};

/// The answer of `hodo list`.
struct Listing {
  std::string cpu_id;
  std::string cpu_title;  ///< Empty for an unknown model.
  std::vector<events::ListedEvent> events;
  std::vector<ListedGroup> groups;
  std::vector<ListedMetric> metrics;
  Ledger ledger;
};

/// What matches any of the `words`. Words such as "groups" and "tracepoints" choose kinds instead.
/// If no name matches, the words are tried as events, and then looked for in descriptions.
[[nodiscard]] Listing search(const events::Resolver& resolver, const std::vector<std::string>& words);

/// What these event lists and groups, as `hodo stat` takes them, come to.
[[nodiscard]] Listing describe(const events::Resolver& resolver, const std::vector<std::string>& event_lists,
                               const std::vector<std::string>& groups);

}  // namespace hodo::metrics
