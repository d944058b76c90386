#include "profile/timeline.hpp"

#include <algorithm>

namespace hodo::profile {

unsigned TimelineBuilder::shift_for(Timestamp first, Timestamp last) {
  unsigned shift = 0;
  while ((raw(last) >> shift) - (raw(first) >> shift) >= most_buckets) ++shift;
  return shift;
}

void TimelineBuilder::add(Tid thread, Timestamp time, NodeId node, Weight weight) {
  if (time < first_ || time > last_) widen(time);
  auto& [cells, compact_size] = buckets_[{thread, raw(time) >> shift_}];
  if (!cells.empty() && cells.back().node == node) {
    cells.back().weight += weight;
    return;
  }
  cells.push_back({node, weight});
  constexpr std::size_t least_worth_sorting = 4096;
  if (cells.size() >= 2 * compact_size + least_worth_sorting) {
    compact(cells);
    compact_size = cells.size();
  }
}

void TimelineBuilder::add_interval(Tid thread, Timestamp start, NodeId node, Weight weight) {
  const Timestamp end = start + weight.period;
  widen(start);
  widen(end - 1U);
  while (start < end) {
    const Timestamp until = std::min(end - 1U, Timestamp{raw(start) | ((std::uint64_t{1} << shift_) - 1)}) + 1U;
    add(thread, start, node, {std::exchange(weight.samples, 0), until - start});
    start = until;
  }
}

void TimelineBuilder::widen(Timestamp time) {
  first_ = std::min(first_, time);
  last_ = std::max(last_, time);
  if ((raw(last_) >> shift_) - (raw(first_) >> shift_) < most_buckets) return;
  const auto old_shift = std::exchange(shift_, shift_for(first_, last_));
  for (const auto& [key, bucket] : std::exchange(buckets_, {})) {
    auto& cells = buckets_[{key.first, key.second >> (shift_ - old_shift)}].cells;
    cells.insert(cells.end(), bucket.cells.begin(), bucket.cells.end());
  }
}

void compact(std::vector<Slice::Cell>& cells) {
  std::sort(cells.begin(), cells.end(), [](const auto& a, const auto& b) { return a.node < b.node; });
  std::size_t kept = 0;
  for (const auto& cell : cells) {
    if (kept > 0 && cells[kept - 1].node == cell.node) {
      cells[kept - 1].weight += cell.weight;
    } else {
      cells[kept++] = cell;
    }
  }
  cells.resize(kept);
}

void compact(std::vector<Slice>& slices) {
  const auto key = [](const Slice& slice) { return std::pair{slice.thread, slice.bucket}; };
  std::sort(slices.begin(), slices.end(), [&](const Slice& a, const Slice& b) { return key(a) < key(b); });
  for (auto& slice : std::exchange(slices, {})) {
    if (!slices.empty() && key(slices.back()) == key(slice)) {
      slices.back().cells.insert(slices.back().cells.end(), slice.cells.begin(), slice.cells.end());
    } else {
      slices.push_back(std::move(slice));
    }
  }
  for (auto& slice : slices) compact(slice.cells);
}

}  // namespace hodo::profile
