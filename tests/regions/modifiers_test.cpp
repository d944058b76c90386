// Event modifiers, on the real kernel.
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <string>
#include <thread>

#include "regions/measuring.hpp"

namespace hodo {
namespace {

using namespace std::chrono_literals;
using RegionModifiers = test::Measuring;

TEST_F(RegionModifiers, APinnedBreakpointIsExactWhileTheOthersTakeTurns) {
  HODO_NEED(breakpoints);
  static std::array<volatile std::uint64_t, 20> words;
  std::string events = "page-faults";
  for (const auto& word : words) {
    events +=
        fmt::format(",mem:{:#x}/8:w:u{}", reinterpret_cast<std::uintptr_t>(&word), &word == &words.back() ? "D" : "");
  }
  constexpr std::uint64_t calls = 30;
  measure({.events = events, .turn = 1ms}, [] {
    for (std::uint64_t call = 0; call < calls; ++call) {
      std::this_thread::sleep_for(1ms);
      HODO_REGION("writes");
      for (auto& word : words) word = call;
    }
  });
  const auto& counts = row("writes").counts;
  EXPECT_EQ(counts.at(1).status, "estimated");
  EXPECT_EQ(counts.back().status, "counted");
  EXPECT_EQ(counts.back().value, calls);
}

}  // namespace
}  // namespace hodo
