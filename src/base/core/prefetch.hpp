#pragma once

#include <cstdint>
#include <vector>

namespace hodo {

/// For memory that is filled again after another CPU has read it: takes its cache lines back ahead of the item that is
/// being written. Between two chiplets, each takes hundreds of nanoseconds. It may reach past the end.
template <class Item>
[[gnu::always_inline]] inline void expect_writes_after(const Item* item) {
  constexpr std::size_t lead = 4096;
  for (std::size_t offset = lead; offset < lead + sizeof(Item); offset += 64) {
    const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(item) + offset;
#if defined(__x86_64__)
    // The builtin only reads, unless all is built for processors that know this. The others skip it.
    asm volatile("prefetchw (%0)" : : "r"(ahead));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(ahead), 1);
#endif
  }
}

template <class Item>
[[gnu::always_inline]] inline void expect_more(const std::vector<Item>& list) {
  expect_writes_after(list.data() + list.size());
}

}  // namespace hodo
