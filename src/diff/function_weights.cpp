#include "diff/function_weights.hpp"

#include <cmath>

namespace hodo::diff {
namespace {

/// Every wait ends in the scheduler, so only the sum tells anything.
EventWeights weigh_blocked_time(const profile::Profile& profile, std::uint64_t blocked_ns) {
  constexpr double stray_share_of_life = 0.02;
  double lived_ns = 0;
  for (const store::ThreadTime& thread : profile.thread_times) lived_ns += static_cast<double>(thread.wall_ns);
  const Reading reading{static_cast<double>(blocked_ns), std::pow(stray_share_of_life * lived_ns, 2)};
  return {std::string{blocked_event_name}, "ns", {{"[waiting]", "", reading}}};
}

}  // namespace

std::vector<EventWeights> weigh_functions(const profile::Profile& profile) {
  std::vector<EventWeights> events;
  for (std::size_t index = 0; index < profile.events.size(); ++index) {
    const profile::EventSummary& event = profile.events[index];
    if (event.is_placeholder && event.selected.samples == 0) continue;
    if (event.blocked_ns) events.push_back(weigh_blocked_time(profile, *event.blocked_ns));
    auto& weights = events.emplace_back(
        EventWeights{event.name, event.counts_nanoseconds ? "ns" : "", {}, !event.blocked_ns, index});
    for (const auto& [id, self] : profile.self_weights(index)) {
      const store::Frame& frame = profile[id];
      weights.functions.push_back({frame.kind == store::FrameKind::unresolved ? "" : profile[frame.name],
                                   profile[profile[frame.binary].name],
                                   {static_cast<double>(self.period), event.self_variances[raw(id)]}});
    }
  }
  return events;
}

}  // namespace hodo::diff
