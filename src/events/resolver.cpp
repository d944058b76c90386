#include "events/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "events/name_lookup.hpp"

namespace hodo::events {
namespace {

/// Wildcards make a short list long.
constexpr std::size_t max_listed_events = 65'536;

/// The kernel takes "pinned" and "exclusive" from a group's leader, and refuses them on its members.
void keep_scheduling_on_leader(std::vector<EncodedEvent>& events) {
  for (std::size_t member = 1; member < events.size(); ++member) {
    for (auto& encoding : events[member].encodings) encoding.attr.pinned = encoding.attr.exclusive = 0;
  }
}

}  // namespace

Resolver::Resolver(const Machine& machine, std::vector<std::string> caller_terms)
    : machine_{machine}, caller_terms_{std::move(caller_terms)}, tables_{std::make_unique<Tables>(machine)} {}
Resolver::Resolver(Resolver&&) noexcept = default;
Resolver::~Resolver() = default;

const Ledger& Resolver::ledger() const { return tables_->ledger(); }

std::vector<EventGroup> Resolver::resolve_list(std::string_view list) const {
  std::vector<EventGroup> groups;
  std::size_t event_count = 0;
  for (auto& syntax : parse_event_list(list)) {
    Modifiers modifiers;
    if (!modifiers.add(syntax.modifiers)) {
      throw bad_event(syntax.text, fmt::format("'{}' is not a modifier", syntax.modifiers), "write {A,B}:u");
    }
    EventGroup group{.braced = syntax.braced, .weak = modifiers.weak, .text = std::move(syntax.text)};
    for (const auto& item : syntax.events) {
      for (auto& event : look_up_event(item, modifiers, machine_, *tables_, caller_terms_)) {
        if (++event_count > max_listed_events) {
          throw bad_event(list,
                          fmt::format("the list has more than the limit of {} events", with_commas(max_listed_events)));
        }
        if (syntax.braced) {
          group.events.push_back(std::move(event));
        } else {
          groups.push_back({.events = {std::move(event)}, .text = group.text});
        }
      }
    }
    keep_scheduling_on_leader(group.events);
    if (syntax.braced) groups.push_back(std::move(group));
  }
  return groups;
}

EncodedEvent Resolver::resolve(std::string_view event) const {
  auto groups = resolve_list(event);
  if (groups.size() != 1 || groups[0].events.size() != 1)
    throw bad_event(event, "one event is needed here, not several");
  return std::move(groups[0].events[0]);
}

}  // namespace hodo::events
