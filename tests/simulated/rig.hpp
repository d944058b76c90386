// What tests know of the guest of tools/run-on-simulated-x86. Its README gives the rates.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "base/core/environment.hpp"
#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"
#include "support/support.hpp"

namespace hodo::test {

inline std::string processor() {
  const std::string line = read_file("/proc/cmdline");
  for (const auto word : split(line, " \n")) {
    if (word.starts_with("simulate=")) return std::string{word.substr(word.find('=') + 1)};
  }
  return {};
}

/// `names` has spaces between them.
inline bool is_one_of(std::string_view names) { return std::ranges::count(split(names, " "), processor()) != 0; }
inline bool is_amd() { return is_one_of("zen3 zen4 zen5"); }
inline bool is_hybrid() { return is_one_of("alder-lake lunar-lake"); }
inline bool is_guest() { return is_one_of("icelake-guest"); }
inline bool has_topdown_register() { return is_hybrid() || is_one_of("sapphire-rapids granite-rapids"); }
inline bool is_root() { return ::geteuid() == 0; }

/// Events a microsecond, in both modes.
inline double rate_of(std::uint64_t code) {
  if (code == (is_amd() ? 0x76 : 0x3c) || code == 0x300) return 2000;
  if (code == 0xc0) return 3000;
  return code == 0x400 || (code == 0x1a4 && !is_amd()) ? 12000 : static_cast<double>(1 + code % 997);
}

/// A line for each encoding that has been on a counter since the last call.
inline std::set<std::string> take_counted_events() {
  const std::string text = read_file("/proc/simulated_events");
  const auto lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

inline void move_to_cpu(int cpu) { ASSERT_TRUE(kernel::pin_thread(0, {&cpu, 1})); }

inline void spin(std::chrono::milliseconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
  }
}

/// The counters follow the host's clock, so a stall of the host between two readings spoils a ratio. `attempt` gives
/// what is wrong, or nothing, and gets a few tries.
template <class Attempt>
::testing::AssertionResult holds_soon(Attempt attempt) {
  std::string faults;
  for (int tries = 0; tries < 6; ++tries) {
    const std::string fault = attempt();
    if (fault.empty()) return ::testing::AssertionSuccess();
    faults += fault + "\n";
  }
  return ::testing::AssertionFailure() << faults;
}

inline std::string fault_unless_near(std::string_view what, std::optional<double> value, double expected,
                                     double share = 0.03) {
  if (value && std::abs(*value - expected) <= share * std::abs(expected)) return {};
  return fmt::format("{} is {}, not {}; ", what, value ? std::to_string(*value) : "missing", expected);
}

class OnTheRig : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(processor(), "") << "run this through scripts/test-simulated"; }
  void TearDown() override { ASSERT_TRUE(kernel::pin_thread(0, std::array{0, 1})); }

  /// `$perf` is the reference.
  [[nodiscard]] Result sh(const std::string& script) const { return shell(script, folder_.path()); }

  TempDir folder_;
};

}  // namespace hodo::test
