#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace hodo {

/// For fresh memory that is about to be filled: one fault for each 2 MiB is far cheaper than 512, above all in a VM.
inline void prefer_huge_pages(void* start, std::size_t size) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, start, size) != nullptr)
    ::madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace hodo
