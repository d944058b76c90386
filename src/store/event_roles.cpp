#include "store/event_roles.hpp"

#include "base/text/text.hpp"

namespace hodo::store {

std::vector<EventRole> event_roles(std::span<const perfdata::Event* const> events, const perfdata::Header& header) {
  std::vector<EventRole> roles(events.size());
  for (std::size_t index = 1; index < events.size(); ++index) {
    const auto leader = roles[index - 1].companion_of.value_or(index - 1);
    const auto& attr = events[leader]->attr;
    const bool reads_group = events[leader]->has(PERF_SAMPLE_READ) && attr.read_format & PERF_FORMAT_GROUP;
    if (reads_group && attr.sample_period != 0 && events[index]->attr.sample_period == 0) {
      roles[index].companion_of = leader;
    }
  }
  for (const auto& [key, value] : header.metadata) {
    if (key != "counter" && key != "companion") continue;
    const auto parts = split(value, "\t");
    const auto number = [&](std::size_t part) {
      return part < parts.size() ? parse_unsigned(parts[part]) : std::nullopt;
    };
    const auto index = number(0).value_or(roles.size());
    if (index >= roles.size()) continue;
    if (key == "counter") {
      roles[index] = {number(1).value_or(0), number(2).value_or(0), std::nullopt};
    } else if (const auto counter = number(1); counter && *counter < index && !roles[*counter].companion_of) {
      roles[index] = {roles[*counter].set, roles[*counter].tag, *counter};
    }
  }
  return roles;
}

}  // namespace hodo::store
