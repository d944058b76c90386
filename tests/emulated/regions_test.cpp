#include <gtest/gtest.h>

#include <hodo/regions.hpp>
#include <thread>

#include "kernel/event_fd.hpp"
#include "known_loop.hpp"
#include "regions/launch.hpp"

namespace hodo::regions {
namespace {

using namespace std::chrono_literals;
using test::known_loop;

constexpr std::uint64_t marker_pairs = 100'000;

[[gnu::noinline]] void pass_empty_regions() {
  for (std::uint64_t pair = 0; pair < marker_pairs; ++pair) {
    HODO_REGION("empty", 1);
    asm volatile("" ::: "memory");
  }
}

struct PairCost {
  double user_instructions = 0;  ///< With the loop's own.
  double kernel_instructions = 0;
};

PairCost cost_of_a_pair() {
  perf_event_attr attr{.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
  attr.exclude_kernel = 1;
  const auto user = kernel::EventFd::open(attr, "instructions:u", kernel::Target::self());
  attr.exclude_kernel = 0;
  const auto all = kernel::EventFd::open(attr, "instructions", kernel::Target::self());
  pass_empty_regions();
  const std::uint64_t user_before = user.read()->value;
  const std::uint64_t all_before = all.read()->value;
  pass_empty_regions();
  const auto in_user = static_cast<double>(user.read()->value - user_before);
  return {in_user / marker_pairs, (static_cast<double>(all.read()->value - all_before) - in_user) / marker_pairs};
}

class RegionsOnCounters : public testing::Test {
 protected:
  void TearDown() override {
    stop();
    clear();
    HODO_REGION("gives the counters back");
  }

  static Row row(std::string_view name) {
    for (const Row& one : results().rows) {
      if (one.name == name) return one;
    }
    throw Error{"no such region", std::string{name}};
  }
};

TEST_F(RegionsOnCounters, APairTakesAtMost250InstructionsAndNoSystemCall) {
  start({.events = "cycles:u,instructions:u"});
  const PairCost cost = cost_of_a_pair();
  std::printf("A measured pair takes %.1f instructions, and %.1f in the kernel\n", cost.user_instructions,
              cost.kernel_instructions);
  EXPECT_LE(cost.user_instructions, 250);
  EXPECT_LT(cost.kernel_instructions, 5) << "timer ticks only";
  EXPECT_EQ(row("empty").calls, 2 * marker_pairs);
  EXPECT_EQ(row("empty").counts[1].status, "counted");

  start({.events = "cycles:u,instructions:u", .always_read = true});
  EXPECT_GT(cost_of_a_pair().kernel_instructions, 200) << "system calls would have been seen";
}

TEST_F(RegionsOnCounters, AnUnmeasuredPairTakesAtMost10Instructions) {
  const PairCost cost = cost_of_a_pair();
  std::printf("An unmeasured pair takes %.1f instructions\n", cost.user_instructions);
  EXPECT_LE(cost.user_instructions, 10);
}

TEST_F(RegionsOnCounters, NestedLoopsAreCountedExactlyOnEachThreadAcrossSwitches) {
  for (const char* events : {"cycles:u,instructions:u", "cycles:u,instructions:u,task-clock,page-faults"}) {
    start({.events = events});
    const auto work = [](std::uint64_t turns) {
      for (int call = 0; call < 4; ++call) {
        HODO_REGION("outer", turns);
        known_loop(turns);
        std::this_thread::sleep_for(1ms);
        HODO_REGION("inner", turns);
        known_loop(2 * turns);
      }
    };
    std::thread other{work, 1'000'000};
    work(500'000);
    other.join();
    const Results all = results();
    ASSERT_EQ(all.rows.size(), 4U);
    for (const Row& one : all.rows) {
      const bool is_outer = one.name == "outer";
      EXPECT_EQ(one.counts[1].status, "counted");
      EXPECT_NEAR(one.counts[1].per_item.value_or(0), is_outer ? 6 : 4, 0.01);
      EXPECT_NEAR(one.counts[1].exclusive.value_or(0) / static_cast<double>(one.items), is_outer ? 2 : 4, 0.01);
      EXPECT_EQ(one.metrics.back().name, "IPC");
      EXPECT_NEAR(one.metrics.back().value.value_or(0), 1, 0.01);
    }
  }
}

TEST_F(RegionsOnCounters, ARegionLongerThanA32BitCounterIsRight) {
  start({.events = "instructions:u"});
  // The kernel starts a counter half-way, so this passes one overflow.
  constexpr std::uint64_t turns = 1'100'000'000;
  {
    HODO_REGION("long");
    known_loop(turns);
  }
  EXPECT_NEAR(row("long").counts[0].value.value_or(0), 2.0 * turns, 5000);
}

TEST_F(RegionsOnCounters, MoreEventsThanCountersTakeTurns) {
  // Instructions, and eight events that the emulator accepts and leaves at 0.
  start({.events = "r01:u,r02:u,r03:u,r04:u,r05:u,r06:u,r07:u,r09:u,instructions:u", .turn = 2ms});
  for (std::uint64_t call = 0; call < 400; ++call) {
    const std::uint64_t turns = 10'000 * (1 + call % 7);
    HODO_REGION("loop", turns);
    known_loop(turns);
  }
  const EventTotal instructions = row("loop").counts.back();
  EXPECT_EQ(instructions.status, "estimated");
  EXPECT_NEAR(instructions.per_item.value_or(0), 2, 0.02);
}

TEST_F(RegionsOnCounters, ARegionIsScaledWhenOthersTakeItsCounters) {
  start({.events = "cycles:u,instructions:u"});
  perf_event_attr attr{.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
  attr.exclude_kernel = 1;
  std::vector<kernel::EventFd> rivals;
  rivals.reserve(10);
  for (int rival = 0; rival < 10; ++rival)
    rivals.push_back(kernel::EventFd::open(attr, "instructions", kernel::Target::self()));
  for (int call = 0; call < 200; ++call) {
    HODO_REGION("loop", 500'000);
    known_loop(500'000);
  }
  const EventTotal instructions = row("loop").counts[1];
  EXPECT_EQ(instructions.status, "estimated");
  EXPECT_NEAR(instructions.per_item.value_or(0), 2, 0.04);
}

TEST_F(RegionsOnCounters, APinnedEventKeepsItsCounterAmongRivals) {
  start({.events = "cycles:u,instructions:uD"});
  perf_event_attr attr{.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
  attr.exclude_kernel = 1;
  std::vector<kernel::EventFd> rivals;
  rivals.reserve(10);
  for (int rival = 0; rival < 10; ++rival)
    rivals.push_back(kernel::EventFd::open(attr, "instructions", kernel::Target::self()));
  for (int call = 0; call < 200; ++call) {
    HODO_REGION("loop", 500'000);
    known_loop(500'000);
  }
  const EventTotal instructions = row("loop").counts[1];
  EXPECT_EQ(instructions.status, "counted");
  EXPECT_NEAR(instructions.per_item.value_or(0), 2, 0.01);
}

TEST_F(RegionsOnCounters, StatCountsTheWholeProgramBesideItsRegions) {
  const auto machine = events::Machine::host();
  const auto set = counting::make_event_set(events::Resolver{machine}, {"cycles:u,instructions:u"}, {});
  const auto result = run_stat_with_regions(set, {.subject = {{"/proc/self/exe", "--marked-loop", "1000000"}}}, {});
  ASSERT_EQ(result.regions->size(), 1U);
  const results::Count& in_region = result.regions->front().values.counts[1];
  EXPECT_EQ(in_region.status, results::Status::counted);
  EXPECT_NEAR(in_region.value().value_or(0), 2e6, 1000);
  EXPECT_EQ(result.values.counts[1].status, results::Status::counted);
  EXPECT_GT(result.values.counts[1].value(), in_region.value());
}

}  // namespace
}  // namespace hodo::regions
