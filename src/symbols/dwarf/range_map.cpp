#include "symbols/dwarf/range_map.hpp"

#include <algorithm>
#include <queue>

namespace hodo::symbols::dwarf {

RangeMap::RangeMap(std::vector<Item> items) {
  std::sort(items.begin(), items.end(),
            [](const Item& left, const Item& right) { return left.range.low < right.range.low; });
  std::priority_queue<std::pair<std::uint32_t, std::uint64_t>> open;  // Number and end.
  for (auto next = items.begin(); next != items.end() || !open.empty();) {
    // The winner can change only where a range starts or the winner ends.
    const auto address =
        std::min(next != items.end() ? next->range.low : UINT64_MAX, open.empty() ? UINT64_MAX : open.top().second);
    for (; next != items.end() && next->range.low == address; ++next) open.emplace(next->number, next->range.high);
    while (!open.empty() && open.top().second <= address) open.pop();
    const auto winner = open.empty() ? gap : open.top().first;
    if (!numbers_.empty() && numbers_.back() == winner) continue;
    starts_.push_back(address);
    numbers_.push_back(winner);
  }
}

std::optional<std::uint32_t> RangeMap::at(std::uint64_t address) const {
  const auto after =
      static_cast<std::size_t>(std::upper_bound(starts_.begin(), starts_.end(), address) - starts_.begin());
  if (after == 0 || numbers_[after - 1] == gap) return std::nullopt;
  return numbers_[after - 1];
}

}  // namespace hodo::symbols::dwarf
