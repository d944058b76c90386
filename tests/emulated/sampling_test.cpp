#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <hodo/sampler.hpp>

#include "known_loop.hpp"

namespace hodo {
namespace {

// On the emulated PMU one instruction is one cycle.
constexpr std::uint64_t half_turn_cycles = 1000;

[[gnu::noinline]] void first_half() { test::known_loop(half_turn_cycles / 2); }
[[gnu::noinline]] void second_half() {
  test::known_loop(half_turn_cycles / 2);
  asm volatile("nop");
}

void alternate_halves(int turns) {
  for (int turn = 0; turn < turns; ++turn) {
    first_half();
    second_half();
  }
}

bool is_in_first_half(const Sample& sample) {
  return sample.ip - reinterpret_cast<std::uintptr_t>(first_half) <
         sample.ip - reinterpret_cast<std::uintptr_t>(second_half);
}

TEST(EmulatedSampling, JitteredCyclesAddUpAndShareALoopFairly) {
  constexpr std::uint64_t period = 20'000;
  constexpr std::uint64_t mask = 0x1fff;
  constexpr std::uint64_t skid = 1000;  // The way into the handler and back is counted.
  Sampler sampler{{.sets = {{{{.event = "cycles", .period = period, .first_period = 5000, .random_mask = mask}}}}}};
  sampler.start();
  alternate_halves(10'000);
  sampler.stop();

  const auto samples = sampler.take();
  ASSERT_GT(samples.size(), 750U);
  EXPECT_NEAR(static_cast<double>(samples[0].period), 5000, skid);
  std::uint64_t all = samples[0].period;
  std::uint64_t in_first = 0;
  std::uint64_t longest = 0;
  for (const auto& sample : samples.subspan(1)) {
    ASSERT_GE(sample.period, period);
    ASSERT_LE(sample.period, period + mask + skid);
    all += sample.period;
    in_first += is_in_first_half(sample) ? sample.period : 0;
    longest = std::max(longest, sample.period);
  }
  EXPECT_GT(longest, period + mask * 9 / 10);
  EXPECT_LE(sampler.summary().sets[0].counters[0].count - all, period + mask + skid);
  EXPECT_NEAR(static_cast<double>(in_first) / static_cast<double>(all), 0.5, 2 / std::sqrt(samples.size()));
}

TEST(EmulatedSampling, SetsOfCyclesCarryInstructionsAndScaleToTheWhole) {
  const SamplingCounter cycles{
      .event = "cycles", .period = 500'000, .switch_after = 2, .companions = {{"instructions"}}};
  Sampler sampler{{.sets = {{{cycles}}, {{cycles}}}}};
  sampler.start();
  alternate_halves(10'000);
  sampler.stop();

  for (const auto& sample : sampler.take()) {
    ASSERT_NEAR(static_cast<double>(sample.companions[0]) / static_cast<double>(sample.period), 1, 0.01);
  }
  for (const auto& set : sampler.summary().sets) {
    EXPECT_NEAR(static_cast<double>(set.activations), 10, 1);
    EXPECT_NEAR(static_cast<double>(set.counters[0].scaled), 20e6, 1e6);
  }
}

}  // namespace
}  // namespace hodo
