#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace hodo::perfdata {

/// Each ring's records are in order already, so merging runs beats sorting.
template <class Item>
struct alignas(64) RunSorter {
  std::vector<Item> items;
  std::vector<Item> spare;
  std::vector<std::ptrdiff_t> run_ends;

  void sort() {
    run_ends.clear();
    for (auto end = items.begin(); end != items.end();) {
      end = std::is_sorted_until(end, items.end());
      run_ends.push_back(end - items.begin());
    }
    for (std::size_t runs = run_ends.size(); runs > 1; runs = (runs + 1) / 2) {
      spare.resize(items.size());
      std::ptrdiff_t start = 0;
      for (std::size_t run = 0; run < runs; run += 2) {
        const std::ptrdiff_t middle = run_ends[run];
        const std::ptrdiff_t end = run_ends[run / 2] = run_ends[std::min(run + 1, runs - 1)];
        const auto first = items.begin();
        std::merge(first + start, first + middle, first + middle, first + end, spare.begin() + start);
        start = end;
      }
      items.swap(spare);
    }
  }
};

}  // namespace hodo::perfdata
