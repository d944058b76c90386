#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <random>
#include <set>

#include "sampling/own_plan.hpp"
#include "sampling/watched.hpp"

namespace hodo::test {
namespace {

using namespace std::chrono_literals;
using SamplerPeriods = WithBreakpoints;
using SamplerSets = WithBreakpoints;

template <class Work>
std::span<const Sample> sample_during(Sampler& sampler, Work work) {
  sampler.start();
  work();
  sampler.stop();
  return sampler.take();
}

Numbers periods_for(const SamplingCounter& counter, long writes) {
  Sampler sampler{only(counter)};
  return periods_of(sample_during(sampler, [&] { write_times(writes); }));
}

void use_thread_time(std::chrono::milliseconds time) {
  const auto now = [] {
    timespec clock{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    return std::chrono::seconds{clock.tv_sec} + std::chrono::nanoseconds{clock.tv_nsec};
  };
  for (const auto end = now() + time; now() < end;) {
    for (int turn = 0; turn < 50'000; ++turn) asm volatile("");
  }
}

TEST_F(SamplerPeriods, BeginWithTheFirstAndGoOnWithTheSteadyOne) {
  EXPECT_EQ(periods_for({.event = writes_to(0), .period = 100, .first_period = 7}, 350), (Numbers{7, 100, 100, 100}));
}

TEST_F(SamplerPeriods, RepeatForASeedAndDifferBetweenSeeds) {
  SamplingCounter counter{.event = writes_to(0), .period = 10, .random_mask = 0x15, .seed = 3};
  const auto periods = periods_for(counter, 3000);
  EXPECT_EQ(periods[0], 10U) << "the first period is not randomised";
  EXPECT_EQ(std::set(periods.begin(), periods.end()), (std::set<std::uint64_t>{10, 11, 14, 15, 26, 27, 30, 31}));
  EXPECT_EQ(periods_for(counter, 3000), periods);
  counter.seed = 4;
  EXPECT_NE(periods_for(counter, 3000), periods);
}

TEST_F(SamplerPeriods, SayWhereEachSampleFellAndAddUpToTheCount) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 20; ++trial) {
    auto options = only({.event = writes_to(0),
                         .period = 1 + random() % 20,
                         .first_period = random() % 30,
                         .random_mask = random() % 32,
                         .seed = random()});
    std::uint64_t sampled = 0;
    std::uint64_t misplaced = 0;
    options.on_overflow = [&](const Sample& sample) {
      sampled += sample.period;
      misplaced += sampled != static_cast<std::uint64_t>(watched_words[0]) + 1;
    };
    Sampler sampler{options};
    sample_during(sampler, [] { write_times(500); });
    const auto summary = sampler.summary();
    EXPECT_EQ(misplaced, 0U);
    EXPECT_EQ(summary.sets[0].counters[0].count, 500U);
    EXPECT_EQ(summary.sets[0].counters[0].sampled, sampled);
    EXPECT_LT(500 - sampled, 52U);
    EXPECT_TRUE(summary.warnings.empty());
  }
}

TEST_F(SamplerPeriods, AreTheSameForPageFaultsAsForBreakpoints) {
  constexpr std::size_t pages = 2000;
  const auto size = pages * static_cast<std::size_t>(getpagesize());
  auto* memory = static_cast<char*>(mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(memory, size, MADV_NOHUGEPAGE);
  Sampler sampler{only({.event = "page-faults", .period = 20, .random_mask = 0xf, .seed = 9})};
  const auto periods = periods_of(sample_during(sampler, [&] {
    for (std::size_t at = 0; at < size; at += size / pages) memory[at] = 1;
  }));
  munmap(memory, size);
  const auto count = sampler.summary().sets[0].counters[0].count;
  EXPECT_GE(count, pages);
  EXPECT_EQ(periods, periods_for({.event = writes_to(0), .period = 20, .random_mask = 0xf, .seed = 9},
                                 static_cast<long>(count)));
}

TEST_F(SamplerPeriods, OfAClockFollowItsCount) {
  Sampler sampler{only({.event = "task-clock", .period = 200'000, .first_period = 5'000'000, .random_mask = 0xffff})};
  const auto periods = periods_of(sample_during(sampler, [] { use_thread_time(30ms); }));
  ASSERT_GT(periods.size(), 20U);
  EXPECT_GE(periods[0], 4'900'000U);
  EXPECT_LE(sum_of(periods), sampler.summary().sets[0].counters[0].count);
}

TEST_F(SamplerPeriods, KeepTheirTrueWeightWhileTheSignalIsBlocked) {
  Sampler sampler{only({.event = writes_to(0), .period = 100, .first_period = 10})};
  sigset_t trap;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  const auto samples = sample_during(sampler, [&] {
    pthread_sigmask(SIG_BLOCK, &trap, nullptr);
    write_times(35);
    pthread_sigmask(SIG_UNBLOCK, &trap, nullptr);
    write_times(200);
  });
  EXPECT_EQ(periods_of(samples), (Numbers{10, 10, 10, 100, 100}));
  EXPECT_TRUE(warns_of(sampler.summary(), "periods-off-schedule"));
}

TEST_F(SamplerPeriods, ComeWithCompanionsTagsAndStacks) {
  constexpr std::uint64_t tag = 0xfedc'ba98'7654'3210;
  auto options = only({.event = writes_to(0),
                       .period = 10,
                       .random_mask = 3,
                       .tag = tag,
                       .companions = {{writes_to(1)}, {writes_to(1), true}}});
  options.call_chain_depth = 4;
  Sampler sampler{options};
  const auto samples = sample_during(sampler, [] {
    for (int turn = 0; turn < 100; ++turn) {
      write_times(3, 1);
      write_times(1);
    }
  });
  ASSERT_GE(samples.size(), 7U);
  std::uint64_t total = 0;
  for (const auto& sample : samples) {
    total += 3 * sample.period;
    EXPECT_EQ(Numbers(sample.companions.begin(), sample.companions.end()), (Numbers{3 * sample.period, total}));
    EXPECT_EQ(sample.tag, tag);
    EXPECT_EQ(sample.tid, gettid());
    ASSERT_FALSE(sample.call_chain.empty());
    EXPECT_LE(sample.call_chain.size(), 4U);
    EXPECT_EQ(sample.call_chain[0], sample.ip);
  }
}

TEST_F(SamplerSets, RunTwoCountersAtTheirOwnPeriods) {
  Sampler sampler{{.sets = {{.counters = {{.event = writes_to(0), .period = 10, .first_period = 3},
                                          {.event = writes_to(1), .period = 25, .first_period = 4}}}}}};
  std::array<Numbers, 2> periods;
  for (const auto& sample : sample_during(sampler, [] {
         for (int turn = 0; turn < 55; ++turn) {
           write_times(1, 0);
           write_times(1, 1);
         }
       })) {
    periods.at(sample.counter).push_back(sample.period);
  }
  EXPECT_EQ(periods[0], (Numbers{3, 10, 10, 10, 10, 10}));
  EXPECT_EQ(periods[1], (Numbers{4, 25, 25}));
}

TEST_F(SamplerSets, SwitchAfterOverflowsWithoutLosingAnEvent) {
  Sampler sampler{{.sets = {{.counters = {{.event = writes_to(0), .period = 100, .switch_after = 3}}},
                            {.counters = {{.event = writes_to(0), .period = 50, .switch_after = 2}}}}}};
  Numbers sets;
  for (const auto& sample : sample_during(sampler, [] { write_times(1000); })) sets.push_back(sample.set);
  EXPECT_EQ(sets, (Numbers{0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0}));
  const auto summary = sampler.summary();
  const auto& [first, second] = std::tie(summary.sets[0], summary.sets[1]);
  EXPECT_EQ((Numbers{first.activations, second.activations}), (Numbers{3, 2}));
  EXPECT_EQ((Numbers{first.counters[0].count, second.counters[0].count}), (Numbers{800, 200}));
  ASSERT_GT(second.time_ns, 0U);
  EXPECT_EQ(second.counters[0].scaled, 200 * (first.time_ns + second.time_ns) / second.time_ns);
  EXPECT_TRUE(warns_of(summary, "partial-set"));
}

TEST_F(SamplerSets, RotateMoreBreakpointsThanTheCpuHas) {
  SamplerOptions options;
  for (std::size_t word = 0; word < 6; ++word) {
    options.sets.push_back({{{.event = writes_to(word), .period = 10, .first_period = 5, .switch_after = 1}}});
  }
  Sampler sampler{options};
  const auto samples = sample_during(sampler, [] {
    for (const long count : {5, 10}) {
      for (std::size_t word = 0; word < 6; ++word) write_times(count + 2, word);
    }
  });
  EXPECT_EQ(periods_of(samples), (Numbers{5, 5, 5, 5, 5, 5, 10, 10, 10, 10, 10, 10}));
  EXPECT_EQ(sampler.summary().sets[5].counters[0].count, 15U);
}

TEST_F(SamplerSets, SwitchOnATimeoutOfCpuTime) {
  const SamplingSet set{{{.event = writes_to(0), .period = 7}}, 1ms};
  Sampler sampler{{.sets = {set, set}}};
  sample_during(sampler, [] {
    for (int turn = 0; turn < 30; ++turn) {
      use_thread_time(1ms);
      write_times(10);
    }
  });
  const auto summary = sampler.summary();
  EXPECT_GE(summary.sets[1].activations, 3U);
  EXPECT_GE(summary.sets[0].time_ns, (summary.sets[0].activations - 1) * 900'000);
  EXPECT_EQ(summary.sets[0].counters[0].count + summary.sets[1].counters[0].count, 300U);
  EXPECT_FALSE(warns_of(summary, "periods-off-schedule"));
}

TEST(SamplerSettings, AreRefusedByName) {
  const auto refusal = [](SamplerOptions options) { return error_of([&] { Sampler{std::move(options)}; }); };
  const SamplingCounter good{.event = "page-faults", .period = 5};
  auto switching = good;
  switching.switch_after = 1;
  EXPECT_TRUE(contains(refusal(only({.event = "page-faults"})), "'page-faults': its period is zero"));
  EXPECT_TRUE(contains(refusal(only({.event = "page-faults", .period = 1, .random_mask = INT64_MAX})), "jitter mask"));
  EXPECT_TRUE(contains(refusal(only({.event = "page-faults", .period = 1, .long_period = ~0ULL})), "long period"));
  EXPECT_TRUE(contains(refusal({.sets = {{{switching}, 1ms}}}), "both on a timeout and after"));
  EXPECT_TRUE(contains(refusal({.sets = {{{good}}, {{good}}}}), "set 0: it never switches"));
  EXPECT_TRUE(contains(refusal({.sets = {{{good}, -1ms}}}), "its timeout"));
  EXPECT_TRUE(contains(refusal({.sets = {{{good}}}, .buffer_samples = 0}), "buffer_samples"));
  EXPECT_TRUE(contains(refusal({}), "0 sets"));
  EXPECT_TRUE(contains(refusal(only({.event = "page-fualts", .period = 1})), "page-fualts"));
}

TEST(OwnPlan, KeepsTheKernelInForEventsThatHappenOnlyThere) {
  const auto leaves_kernel_out = [](const char* event) {
    const auto plan = sampling::plan_own_sampling({.sets = {{.counters = {{.event = event, .period = 1}}}}});
    return plan.sets[0].members[0].attr.exclude_kernel != 0;
  };
  EXPECT_TRUE(leaves_kernel_out("page-faults"));
  for (const char* event : {"context-switches", "cpu-migrations", "cgroup-switches"})
    EXPECT_FALSE(leaves_kernel_out(event)) << event;
}

}  // namespace
}  // namespace hodo::test
