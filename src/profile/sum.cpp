#include "profile/sum.hpp"

#include <algorithm>

namespace hodo::profile {

std::vector<std::size_t> ProfileSum::add_events(const Profile& part) {
  std::vector<std::size_t> indexes;
  // A recording may have two events of one name, and they stay two.
  std::vector<bool> taken(events_.size() + part.events.size());
  for (const EventSummary& event : part.events) {
    std::size_t index = 0;
    while (index < events_.size() && (taken[index] || events_[index].name != event.name)) ++index;
    if (index == events_.size())
      events_.push_back({.name = event.name, .counts_nanoseconds = event.counts_nanoseconds});
    EventSummary& sum = events_[index];
    sum.has_stacks |= event.has_stacks;
    sum.selected += event.selected;
    sum.unfiltered += event.unfiltered;
    if (event.unfiltered.samples > 0) sum.effective_samples += event.effective_samples;
    taken[index] = true;
    indexes.push_back(index);
  }
  return indexes;
}

ProfileSum::Ids ProfileSum::add(const Profile& part) {
  Ids ids{add_events(part), catalog_.adopt(part.catalog)};
  group_keys_ = part.group_keys;
  for (const Group& group : part.groups) {
    std::vector<std::string> values;
    values.reserve(group.values.size());
    for (const TextId value : group.values) values.push_back(part[value]);
    groups_[{ids.events[group.event], std::move(values)}].add(group.stacks, ids.frames);
  }
  return ids;
}

ProfileSum::Finished ProfileSum::finish() const {
  auto [catalog, frames] = catalog_.finish();
  Profile profile{.catalog = std::move(catalog), .events = events_, .group_keys = group_keys_};
  for (const auto& [name, stacks] : groups_) {
    store::StackTreeBuilder::Part renamed{&stacks, frames};
    Group& group =
        profile.groups.emplace_back(Group{.event = name.first, .stacks = store::StackTreeBuilder::join({&renamed, 1})});
    for (const std::string& value : name.second) group.values.push_back(profile.catalog.texts.intern(value));
  }
  return {std::move(profile), std::move(frames)};
}

}  // namespace hodo::profile
