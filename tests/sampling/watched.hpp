#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <hodo/sampler.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace hodo::test {

/// Words for breakpoints, which give exactly one event for each write.
inline std::array<volatile long, 8> watched_words;

inline std::string writes_to(std::size_t word) {
  return fmt::format("mem:{:#x}/8:w", reinterpret_cast<std::uintptr_t>(&watched_words.at(word)));
}

inline void write_times(long count, std::size_t word = 0) {
  for (long turn = 0; turn < count; ++turn) watched_words[word] = turn;
}

using Numbers = std::vector<std::uint64_t>;

inline Numbers periods_of(std::span<const Sample> samples) {
  Numbers periods;
  for (const auto& sample : samples) periods.push_back(sample.period);
  return periods;
}

inline std::uint64_t sum_of(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{0});
}

inline SamplerOptions only(SamplingCounter counter) { return {.sets = {{.counters = {std::move(counter)}}}}; }

inline bool warns_of(const SamplingSummary& summary, std::string_view code) {
  return std::any_of(summary.warnings.begin(), summary.warnings.end(), [&](auto& entry) { return entry.code == code; });
}

/// Skips its tests where this machine or user has no breakpoints that can raise SIGTRAP.
class WithBreakpoints : public ::testing::Test {
 protected:
  void SetUp() override {
    HODO_NEED(breakpoints);
    HODO_NEED(overflow_signals);
  }
};

}  // namespace hodo::test
