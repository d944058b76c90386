#include "replay/scan/sample_order.hpp"

#include <algorithm>
#include <utility>

namespace hodo::replay {

SampleOrder::SampleOrder(Scan& scan, std::span<const std::unique_ptr<Source>> sources)
    : scan_{scan}, sources_{sources} {
  for (const auto& source : sources) {
    source->begin_listing(scan);
    waiting_.emplace_back(waiting_.size(), std::span<const Moment>{});
  }
}

std::span<const Moment> SampleOrder::next_wave() {
  for (auto& [source, listed] : waiting_) {
    if (listed.empty()) listed = sources_[source]->next_wave();
  }
  std::erase_if(waiting_, [](const auto& entry) { return entry.second.empty(); });
  if (waiting_.size() == 1 && waiting_[0].first == 0) return std::exchange(waiting_[0].second, {});

  // Nothing earlier than the end of the shortest list can still come.
  Timestamp bound{UINT64_MAX};
  for (const auto& [source, listed] : waiting_) bound = std::min(bound, listed.back().time);
  wave_.clear();
  for (auto& [source, listed] : waiting_) {
    const auto merged = static_cast<std::ptrdiff_t>(wave_.size());
    for (; !listed.empty() && listed.front().time <= bound; listed = listed.subspan(1)) {
      wave_.push_back({listed.front().time, listed.front().position | source << source_shift});
    }
    std::inplace_merge(wave_.begin(), wave_.begin() + merged, wave_.end());
  }
  return wave_;
}

void SampleOrder::read(unsigned worker, std::span<const Moment> samples, SampleSink& sink) const {
  while (!samples.empty()) {
    const auto first_other = std::ranges::find_if_not(samples, is_recorded, &Moment::position);
    const auto recorded = samples.first(static_cast<std::size_t>(first_other - samples.begin()));
    if (!recorded.empty()) sources_[0]->read_listed(scan_, worker, recorded, sink);
    if (first_other == samples.end()) return;
    const Moment own{first_other->time, first_other->position & ((std::uint64_t{1} << source_shift) - 1)};
    sources_[first_other->position >> source_shift]->read_listed(scan_, worker, {&own, 1}, sink);
    samples = samples.subspan(recorded.size() + 1);
  }
}

}  // namespace hodo::replay
