#pragma once

#include <algorithm>
#include <vector>

namespace hodo {

/// For a list that is filled again after another CPU has read it: takes its cache lines back ahead of the appending.
/// Between two chiplets, each takes hundreds of nanoseconds.
template <class Item>
[[gnu::always_inline]] inline void expect_more(const std::vector<Item>& list) {
  constexpr std::size_t lead = 16;
  const auto* const ahead = reinterpret_cast<const char*>(list.data() + std::min(list.size() + lead, list.capacity()));
  for (std::size_t offset = 0; offset < sizeof(Item); offset += 64) {
#if defined(__x86_64__)
    // The builtin only reads, unless all is built for processors that know this. The others skip it.
    asm volatile("prefetchw (%0,%1)" : : "r"(ahead), "r"(offset));
#else
    __builtin_prefetch(ahead + offset, 1);
#endif
  }
}

}  // namespace hodo
