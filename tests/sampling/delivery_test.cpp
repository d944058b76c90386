#include <hodo/sampler.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "sampling/watched.hpp"

namespace hodo::test {
namespace {

using namespace std::chrono_literals;
using SamplerDelivery = WithBreakpoints;

TEST_F(SamplerDelivery, AFullBufferSuspendsSamplingUntilTheRestartAndThenTheLongPeriodFollows) {
  auto options = only({.event = writes_to(0), .period = 10, .long_period = 50});
  options.buffer_samples = 3;
  Sampler sampler{options};
  sampler.start();
  write_times(29);
  EXPECT_FALSE(sampler.wait(0ms));
  write_times(1 + 44);
  EXPECT_TRUE(sampler.wait(0ms));
  EXPECT_EQ(periods_of(sampler.take()), (Numbers{10, 10, 10}));
  EXPECT_FALSE(sampler.wait(0ms));
  sampler.restart();
  write_times(62);
  sampler.stop();
  EXPECT_EQ(periods_of(sampler.take()), (Numbers{50, 10}));
  const auto summary = sampler.summary();
  const auto& totals = summary.sets[0].counters[0];
  EXPECT_EQ((Numbers{totals.count, totals.sampled, totals.uncovered}), (Numbers{136, 90, 44}));
  EXPECT_TRUE(warns_of(summary, "uncovered-events"));
  EXPECT_FALSE(warns_of(summary, "periods-off-schedule"));
}

TEST_F(SamplerDelivery, AHeldThreadStandsStillUntilAnotherRestartsIt) {
  auto options = only({.event = writes_to(0), .period = 10, .long_period = 30, .notify = true});
  options.hold = true;
  Sampler sampler{options};
  std::thread measured{[&] {
    sampler.start();
    write_times(75);
  }};
  for (const long last_written : {9, 39, 69}) {
    ASSERT_TRUE(sampler.wait(60s));
    std::this_thread::sleep_for(2ms);
    EXPECT_EQ(watched_words[0], last_written);
    EXPECT_EQ(sampler.take().size(), 1U);
    sampler.restart();
  }
  measured.join();
  EXPECT_EQ(sampler.summary().sets[0].counters[0].uncovered, 0U);
}

TEST_F(SamplerDelivery, StoppingReleasesAHeldThread) {
  auto options = only({.event = writes_to(0), .period = 10, .notify = true});
  options.hold = true;
  Sampler sampler{options};
  std::thread measured{[&] {
    sampler.start();
    write_times(100);
  }};
  ASSERT_TRUE(sampler.wait(60s));
  sampler.stop();
  measured.join();
  EXPECT_EQ(periods_of(sampler.take()), Numbers{10});
}

std::map<int, Numbers> batches_of_four_threads(bool hold, SamplingSummary& summary) {
  auto options = only({.event = writes_to(0), .period = 5, .long_period = 20});
  options.buffer_samples = 4;
  options.hold = hold;
  std::map<int, Numbers> periods;
  options.on_batch = [&](std::span<const Sample> samples) {
    for (const auto& sample : samples) periods[sample.tid].push_back(sample.period);
  };
  Sampler sampler{options};
  sampler.add_thread();
  sampler.start();
  std::vector<std::thread> threads(4);
  for (auto& thread : threads) {
    thread = std::thread{[&] {
      sampler.add_thread();
      write_times(85);
      sampler.remove_thread();
    }};
  }
  for (auto& thread : threads) thread.join();
  sampler.stop();
  summary = sampler.summary();
  return periods;
}

TEST_F(SamplerDelivery, BatchesOfHeldThreadsCoverEveryEvent) {
  SamplingSummary summary;
  const auto periods = batches_of_four_threads(true, summary);
  EXPECT_EQ(periods.size(), 4U);
  for (const auto& [tid, own] : periods) EXPECT_EQ(own, (Numbers{5, 5, 5, 5, 20, 5, 5, 5, 20, 5, 5}));
  EXPECT_EQ(summary.sets[0].counters[0].count, 4 * 85U);
  EXPECT_TRUE(summary.warnings.empty());
}

TEST_F(SamplerDelivery, BatchesOfFreeThreadsAccountForEveryEvent) {
  SamplingSummary summary;
  std::uint64_t delivered = 0;
  for (const auto& [tid, own] : batches_of_four_threads(false, summary)) delivered += sum_of(own);
  const auto& totals = summary.sets[0].counters[0];
  EXPECT_EQ(totals.count, 4 * 85U);
  EXPECT_EQ(totals.sampled, delivered);
  EXPECT_LT(totals.count - totals.sampled - totals.uncovered, 4 * 20U);
}

TEST_F(SamplerDelivery, AnExceptionFromABatchComesOutOfStop) {
  auto options = only({.event = writes_to(0), .period = 1, .notify = true});
  options.hold = true;
  options.on_batch = [](std::span<const Sample>) { throw Error{"refused", ""}; };
  Sampler sampler{options};
  sampler.start();
  write_times(10);
  EXPECT_TRUE(contains(error_of([&] { sampler.stop(); }), "refused"));
}

TEST_F(SamplerDelivery, AFileGivesPerfTheSamePeriods) {
  HODO_NEED_PROGRAM("perf");
  const TempDir folder;
  auto options = only({.event = writes_to(0), .period = 10, .random_mask = 7});
  options.output = folder / "self.data";
  std::string expected;
  expected.reserve(4096);
  options.on_overflow = [&](const Sample& sample) {
    fmt::format_to(std::back_inserter(expected), "{}\n", sample.period);
  };
  {
    Sampler sampler{options};
    sampler.start();
    write_times(1000);
  }
  for (const auto& perf : reference_perfs()) {
    EXPECT_EQ(shell(perf + " script -i self.data -F period | tr -d ' '", folder.path()).out, expected) << perf;
    EXPECT_TRUE(contains(shell(perf + " script -i self.data -F ip,sym", folder.path()).out, "write_times"));
  }
}

std::atomic<int> program_traps;

TEST_F(SamplerDelivery, LeavesTheProgramItsOwnTrapsAndSurvivesAFork) {
  const auto before = std::signal(SIGTRAP, [](int) { ++program_traps; });
  {
    std::optional<Sampler> sampler{only({.event = writes_to(0), .period = 10})};
    sampler->start();
    static_cast<void>(std::raise(SIGTRAP));
    const pid_t child = fork();
    if (child == 0) {
      sampler.reset();
      _exit(0);
    }
    waitpid(child, nullptr, 0);
    write_times(20);
    EXPECT_EQ(periods_of(sampler->take()), (Numbers{10, 10}));
    EXPECT_TRUE(contains(error_of([&] { sampler->add_thread(getppid()); }), "no thread of this process"));
  }
  EXPECT_EQ(program_traps, 1);
  static_cast<void>(std::signal(SIGTRAP, before));
}

TEST_F(SamplerDelivery, WorksFromC) {
  const auto event = writes_to(0);
  hodo_sampling_counter counter{.event = event.c_str(), .period = 10, .first_period = 3, .tag = 77};
  const hodo_sampling_set set{&counter, 1, 0};
  const hodo_sampler_options options{.sets = &set, .set_count = 1};
  auto* sampler = hodo_sampler_create(&options);
  ASSERT_EQ(hodo_sampler_start(sampler), 0) << hodo_error();
  write_times(15);
  EXPECT_EQ(hodo_sampler_stop(sampler), 0);
  const hodo_sample* samples = nullptr;
  std::size_t count = 0;
  EXPECT_EQ(hodo_sampler_take(sampler, &samples, &count), 0);
  ASSERT_EQ(count, 2U);
  EXPECT_EQ((Numbers{samples[0].period, samples[1].period, samples[1].tag}), (Numbers{3, 10, 77}));
  hodo_sampling_totals totals{};
  EXPECT_EQ(hodo_sampler_totals(sampler, 0, 0, &totals), 0);
  EXPECT_EQ(totals.count, 15U);
  EXPECT_EQ(hodo_sampler_totals(sampler, 1, 0, &totals), -EINVAL);
  EXPECT_STREQ(hodo_sampler_warnings(sampler), "");
  hodo_sampler_destroy(sampler);

  counter.period = 0;
  EXPECT_EQ(hodo_sampler_create(&options), nullptr);
  EXPECT_TRUE(contains(hodo_error(), "period is zero"));
  EXPECT_EQ(hodo_sampler_start(nullptr), -EINVAL);
}

TEST_F(SamplerDelivery, ListsItsWarningsInC) {
  const auto event = writes_to(0);
  const hodo_sampling_counter counter{.event = event.c_str(), .period = 2};
  const hodo_sampling_set set{&counter, 1, 0};
  const hodo_sampler_options options{.sets = &set, .set_count = 1, .buffer_samples = 1};
  auto* sampler = hodo_sampler_create(&options);
  ASSERT_EQ(hodo_sampler_start(sampler), 0) << hodo_error();
  write_times(15);
  EXPECT_EQ(hodo_sampler_stop(sampler), 0);
  const hodo_warning* warnings = nullptr;
  std::size_t count = 0;
  EXPECT_EQ(hodo_sampler_list_warnings(sampler, &warnings, &count), 0);
  ASSERT_EQ(count, 1U);
  EXPECT_STREQ(warnings[0].code, "uncovered-events");
  hodo_sampler_destroy(sampler);
}

TEST_F(SamplerDelivery, TheExampleShowsThatJitterCuresALockedPeriod) {
  const auto output = run({built_program("jitter")}).out;
  double fixed = 50;
  double jittered = 0;
  ASSERT_EQ(std::sscanf(output.c_str(), "fixed period left %lf%*[^\n] with jitter left %lf", &fixed, &jittered), 2)
      << output;
  EXPECT_GT(std::abs(fixed - 50), 45) << output;
  EXPECT_NEAR(jittered, 50, 5) << "four times the sampling error\n" << output;
}

TEST_F(SamplerDelivery, TheCExampleWritesAFile) {
  const TempDir folder;
  const auto result = shell("self_sampling && head -c 8 self.data", folder.path());
  EXPECT_TRUE(contains(result.out, "samples in self.data")) << result.err;
  EXPECT_TRUE(contains(result.out, "PERFILE2"));
}

}  // namespace
}  // namespace hodo::test
