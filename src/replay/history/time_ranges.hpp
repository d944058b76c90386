#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/core/ids.hpp"

namespace hodo::replay {

/// Both ends are included.
using TimeRange = std::pair<Timestamp, Timestamp>;

/// The same times, in order and apart.
[[nodiscard]] inline std::vector<TimeRange> joined(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges);
  std::vector<TimeRange> apart;
  for (const TimeRange& range : ranges) {
    if (apart.empty() || range.first > apart.back().second) apart.push_back(range);
    apart.back().second = std::max(apart.back().second, range.second);
  }
  return apart;
}

/// Calls `visit(start, end)` for the parts of the time from `start` to before `end` that lie in `ranges`, which are in
/// order and apart. With no ranges, that is all of it.
template <class Visit>
void for_each_part(std::span<const TimeRange> ranges, Timestamp start, Timestamp end, Visit visit) {
  if (start >= end) return;
  if (ranges.empty()) return visit(start, end);
  for (auto range = std::ranges::lower_bound(ranges, start, {}, &TimeRange::second);
       range != ranges.end() && range->first < end; ++range)
    visit(std::max(start, range->first), std::min(end - 1U, range->second) + 1U);
}

/// The sum of those parts.
[[nodiscard]] inline std::uint64_t ns_within(std::span<const TimeRange> ranges, Timestamp start, Timestamp end) {
  std::uint64_t sum = 0;
  for_each_part(ranges, start, end, [&](Timestamp from, Timestamp to) { sum += to - from; });
  return sum;
}

}  // namespace hodo::replay
