#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/resolver.hpp"

namespace hodo::events {

/// Where an event's name comes from. Listings keep this order.
enum class Section : std::uint8_t { software, hardware, cache, pmu, vendor, tracepoint };

/// An event as `hodo list` shows it.
struct ListedEvent {
  std::string name;
  std::string pmu;
  std::string description;
  Section section = Section::vendor;
  std::string_view source = "kernel";
  /// On a machine that lacks the PMU, as it would usually be encoded. Absent if that is not known.
  std::optional<Encoding> encoding;
  std::string unit;
  double scale = 1;
  Scope scope = Scope::task;
  std::optional<std::uint64_t> default_period;
  bool needs_precise = false;
  bool deprecated = false;
  std::string unavailable;  ///< Why this machine cannot count it.
};

/// Words or wildcards that select names, in any spelling and letter case. None selects all.
class NameFilter {
 public:
  explicit NameFilter(const std::vector<std::string>& patterns);

  [[nodiscard]] bool matches(std::string_view name) const;

 private:
  std::vector<std::string> keys_;
};

/// The events of the `sections` whose name matches, or also whose description does.
[[nodiscard]] std::vector<ListedEvent> list_events(const Resolver& resolver, const std::vector<Section>& sections,
                                                   const NameFilter& filter, bool search_descriptions);

/// What an event list, as `-e` takes it, comes to: one entry for each PMU of each event. Throws as the resolver does.
[[nodiscard]] std::vector<ListedEvent> describe_events(const Resolver& resolver, std::string_view list);

/// One entry for each PMU, or one without an encoding.
[[nodiscard]] std::vector<ListedEvent> describe_event(const EncodedEvent& event, const Machine& machine);

}  // namespace hodo::events
