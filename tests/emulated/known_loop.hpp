#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hodo::test {

/// Runs exactly 2 * `turns` instructions; `turns` must not be 0.
[[gnu::always_inline]] inline void known_loop(std::uint64_t turns) {
  asm volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
}

/// A command that runs the loop; with `threads`, the Nth of that many new threads runs it N times instead.
inline std::vector<std::string> known_loop_command(std::uint64_t turns, int threads = 0) {
  return {"/proc/self/exe", "--known-loop", std::to_string(turns), std::to_string(threads)};
}

}  // namespace hodo::test
