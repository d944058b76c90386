// Work whose cost is known exactly.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include "../support/sanitizer.hpp"

namespace hodo::test {

/// AddressSanitizer takes page faults of its own, and unoptimised code has larger frames that touch new pages.
#ifdef __OPTIMIZE__
inline constexpr bool faults_are_exact = !under_sanitizer;
#else
inline constexpr bool faults_are_exact = false;
#endif
#define EXPECT_FAULTS(actual, expected) \
  EXPECT_NEAR((actual).value_or(-100), expected, faults_are_exact ? 0 : 12 + (expected) * 0.03)

/// Takes exactly `count` page faults.
[[gnu::noinline, gnu::no_sanitize_address]] inline void fault_pages(std::size_t count) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  void* memory = ::mmap(nullptr, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  ::madvise(memory, count * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < count; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
  ::munmap(memory, count * page);
}

}  // namespace hodo::test
