#pragma once

#include <cstddef>
#include <vector>

namespace hodo::results {

/// For each of `part`, the index of its like in `whole`; those without one are numbered on from `whole.size()`. A name
/// that is listed twice is paired twice, in order. Lists in the same order, which is usual, need no searching.
template <class Known, class Entry, class IsAlike>
[[nodiscard]] std::vector<std::size_t> pair_entries(const std::vector<Known>& whole, const std::vector<Entry>& part,
                                                    IsAlike is_alike) {
  std::vector<std::size_t> indices;
  indices.reserve(part.size());
  std::vector<bool> taken(whole.size());
  std::size_t first_free = 0;
  std::size_t next_new = whole.size();
  for (const Entry& entry : part) {
    while (first_free < whole.size() && taken[first_free]) ++first_free;
    std::size_t at = first_free;
    while (at < whole.size() && (taken[at] || !is_alike(whole[at], entry))) ++at;
    if (at < whole.size()) taken[at] = true;
    indices.push_back(at < whole.size() ? at : next_new++);
  }
  return indices;
}

/// For metrics and their recipes.
inline constexpr auto names_same_metric = [](const auto& left, const auto& right) {
  return left.name == right.name && left.group == right.group;
};

}  // namespace hodo::results
