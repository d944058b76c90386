#include "merge/profile_merger.hpp"

#include <algorithm>

namespace hodo::merge {

void ProfileMerger::add_to(Tally& tally, Weight weight) const {
  tally.weight += weight;
  tally.periods.add(static_cast<double>(weight.period), ranks_.back());
  if (tally.unbroken + 1 == ranks_.size()) ++tally.unbroken;
}

void ProfileMerger::add(const std::string& file, const profile::Profile& part) {
  const auto rank = roster_.admit(file, part.job, part.duration_ns);
  if (!rank) return;
  roster_.relay(*rank, part.ledger);
  if (ranks_.empty()) filter_ = part.filter;
  ranks_.push_back(*rank);
  duration_ns_ = std::max(duration_ns_, part.duration_ns);

  const auto ids = sum_.add(part);
  for (std::size_t event = 0; event < part.events.size(); ++event) {
    if (part.events[event].selected.empty()) continue;
    events_.resize(std::max(events_.size(), ids.events[event] + 1));
    EventTallies& tallies = events_[ids.events[event]];
    add_to(tallies.all, part.events[event].selected);
    // Binaries of one name are one in the sum, so a rank may have a function twice.
    HashMap<store::FrameId, Weight> functions;
    for (const auto& [frame, self] : part.self_weights(event)) functions[ids.frames[raw(frame)]] += self;
    for (const auto& [frame, self] : functions) add_to(tallies.functions[frame], self);
  }
}

results::Spread ProfileMerger::completed(const Tally& tally) const {
  results::Spread periods = tally.periods;
  if (periods.count < ranks_.size()) periods.add_zeros(ranks_.size() - periods.count, ranks_[tally.unbroken]);
  return periods;
}

MergedProfile ProfileMerger::finish() const {
  auto [profile, frames] = sum_.finish();
  MergedProfile merged{.profile = std::move(profile)};
  merged.summary = roster_.finish(merged.profile.ledger);
  merged.profile.source = std::to_string(ranks_.size()) + " ranks";
  merged.profile.filter = filter_;
  merged.profile.duration_ns = duration_ns_;
  for (std::size_t event = 0; event < events_.size(); ++event) {
    if (events_[event].functions.empty()) continue;
    auto& functions = merged.events.emplace_back(MergedEvent{event, completed(events_[event].all), {}}).functions;
    for (const auto& [frame, tally] : events_[event].functions) {
      functions.push_back({frames[raw(frame)], tally.weight, completed(tally)});
    }
    std::ranges::sort(functions, {}, [](const MergedFunction& one) { return std::pair{~one.self.period, one.frame}; });
  }
  return merged;
}

}  // namespace hodo::merge
