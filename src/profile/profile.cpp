#include "profile/profile.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/display.hpp"

namespace hodo::profile {

std::vector<std::pair<FrameId, Weight>> Profile::self_weights(std::size_t event) const {
  std::vector<std::pair<FrameId, Weight>> weights;
  for (const Group& group : groups) {
    if (group.event != event) continue;
    weights.resize(catalog.frames.size());
    group.stacks.for_each_node([&](NodeId id, const StackTree::Node& node) {
      if (node.self.empty()) return;
      const FrameId host = group.stacks[group.stacks.host_of(catalog, id)].frame;
      weights[raw(host)].first = host;
      if (catalog[host].selected) weights[raw(host)].second += node.self;
    });
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second.empty(); });
  return weights;
}

void warn_unless_stacks(Profile& profile) {
  const auto shows_stacks = [](const EventSummary& event) { return event.has_stacks && event.unfiltered.samples > 0; };
  if (std::ranges::none_of(profile.events, shows_stacks) && !profile.groups.empty()) {
    profile.ledger.add({"no-stacks", "the samples have no call stacks, so functions are shown without their callers",
                        "record with -g, or with --call-graph dwarf for code built without frame pointers"});
  }
}

bool Profile::has_kernel_addresses() const {
  const auto is_address = [&](TextId text) { return catalog[text].find("0xffff") != std::string::npos; };
  const auto has_address = [&](const Frame& frame) {
    return (catalog[frame.binary].is_kernel && frame.offset != 0) ||
           (frame.kind == FrameKind::unresolved && is_address(frame.name));
  };
  return std::ranges::any_of(catalog.frames, has_address) ||
         std::ranges::any_of(groups, [&](const Group& group) { return std::ranges::any_of(group.values, is_address); });
}

std::size_t Profile::main_event() const {
  const auto found = std::ranges::max_element(events, {}, [](const EventSummary& e) {
    return e.selected.empty() ? 0 : e.serves_waits ? 1 : 2;
  });
  return found == events.end() ? 0 : static_cast<std::size_t>(found - events.begin());
}

std::string Profile::label(const Group& group) const {
  std::string text;
  for (const auto value : group.values) text += (text.empty() ? "" : " ") + catalog[value];
  return text;
}

double sampling_error(double share, double effective_samples) {
  constexpr double z = 1.96;
  if (std::isinf(effective_samples)) return 0;
  const double variance = std::max(0.0, share * (1 - share));
  return z * std::sqrt(effective_samples * variance + z * z / 4) / (effective_samples + z * z);
}

std::string period_text(const EventSummary& event, std::uint64_t period) {
  if (event.weighs_latency) return counted(period, "cycle") + " of latency";
  return event.counts_nanoseconds ? duration_text(static_cast<double>(period)) : counted(period, "event");
}

}  // namespace hodo::profile
