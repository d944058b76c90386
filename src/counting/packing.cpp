#include "counting/packing.hpp"

#include <algorithm>
#include <iterator>

namespace hodo::counting {
namespace {

/// Adds `bundle` to the group that it enlarges least. False if it fits in none.
bool add_to_best(std::vector<Bundle>& groups, const Bundle& bundle, const FitsAtOnce& fits) {
  Bundle* best = nullptr;
  std::size_t least_growth = bundle.size() + 1;
  for (Bundle& group : groups) {
    const Bundle both = joined(group, bundle);
    const std::size_t growth = both.size() - group.size();
    if (growth < least_growth && (growth == 0 || fits(both))) {
      best = &group;
      least_growth = growth;
    }
  }
  if (best != nullptr) *best = joined(*best, bundle);
  return best != nullptr;
}

}  // namespace

Bundle joined(const Bundle& left, const Bundle& right) {
  Bundle both;
  std::set_union(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(both));
  return both;
}

bool holds(const Bundle& whole, const Bundle& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

std::vector<Bundle> pack(const Bundle& items, std::vector<Bundle> wanted_together, const FitsAtOnce& fits, bool loose) {
  if (items.empty()) return {};
  if (items.size() == 1 || fits(items)) return {items};

  std::vector<Bundle> groups;
  std::stable_sort(wanted_together.begin(), wanted_together.end(),
                   [](const Bundle& left, const Bundle& right) { return left.size() > right.size(); });
  for (const Bundle& bundle : wanted_together) {
    if (bundle.size() > 1 && !add_to_best(groups, bundle, fits) && fits(bundle)) groups.push_back(bundle);
  }
  // Singles among groups would be starved: the kernel stops scheduling at the first group that does not fit.
  const bool keep_single = loose && groups.empty();
  for (const std::size_t item : items) {
    if (keep_single || !add_to_best(groups, {item}, fits)) groups.push_back({item});
  }
  return groups;
}

}  // namespace hodo::counting
