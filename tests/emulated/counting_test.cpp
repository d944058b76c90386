#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <hodo/counters.hpp>
#include <thread>

#include "counting/stat_run.hpp"
#include "counting/verification.hpp"
#include "known_loop.hpp"

namespace hodo::counting {
namespace {

using namespace std::chrono_literals;
using test::known_loop;

std::string instructions_times(int copies) {
  std::string list = "instructions:u";
  for (int i = 1; i < copies; ++i) list += ",instructions:u";
  return list;
}

Measurement measure_loop(const std::string& events, std::uint64_t turns) {
  Counters counters;
  counters.setup(counters.add_events(events));
  counters.start();
  known_loop(turns);
  counters.stop();
  return counters.total(0);
}

results::StatResult stat_of(const std::vector<std::string>& lists, const std::vector<std::string>& groups,
                            const StatRequest& request) {
  const auto machine = events::Machine::host();
  return run_stat(make_event_set(events::Resolver{machine}, lists, groups), request);
}

StatRequest loop_request(std::uint64_t turns, int threads = 0) {
  return {.subject = {test::known_loop_command(turns, threads)}};
}

void expect_within_a_percent(std::uint64_t value, double expected) {
  EXPECT_NEAR(static_cast<double>(value), expected, expected / 100);
}

bool warns(const Measurement& measurement, std::string_view code, std::string_view part) {
  return std::any_of(measurement.warnings.begin(), measurement.warnings.end(), [&](const Warning& warning) {
    return warning.code == code && (warning.message + warning.remedy).find(part) != std::string::npos;
  });
}

/// Runs `check` in a forked child, and says whether it held.
template <class Check>
bool holds_in_child(Check check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Counting, AKnownLoopCountsExactly) {
  const auto shortest = measure_loop("instructions:u", 1).counts.at(0);
  for (const std::uint64_t turns : {1000U, 10'000'000U}) {
    const auto count = measure_loop("instructions:u", turns).counts.at(0);
    EXPECT_EQ(count.status, CountStatus::counted);
    EXPECT_EQ(count.value - shortest.value, 2 * (turns - 1));
  }
}

TEST(Counting, SevenEventsFitAtOnceIfOneIsCycles) {
  const auto measured = measure_loop(instructions_times(6) + ",cycles:u", 10'000'000);
  for (const auto& count : measured.counts) EXPECT_EQ(count.status, CountStatus::counted);
  EXPECT_EQ(measured.metrics.at(0).name, "IPC");
  EXPECT_NEAR(measured.metrics.at(0).value.value(), 1, 0.001);
}

TEST(Counting, TwelveEventsOnSixCountersAreWithinAPercent) {
  const auto result = stat_of({instructions_times(12)}, {}, loop_request(100'000'000));
  ASSERT_EQ(result.values.counts.size(), 12U);
  for (const results::Count& count : result.values.counts) {
    EXPECT_EQ(count.status, results::Status::estimated);
    EXPECT_NEAR(count.amount.coverage(), 0.5, 0.1);
    expect_within_a_percent(count.amount.estimate, 2e8);
  }
  EXPECT_TRUE(result.ledger.has("counts-estimated"));
}

TEST(Counting, AGroupOfOursThatWouldOpenButNeverRunIsSplit) {
  for (const auto& count : measure_loop(instructions_times(7), 30'000'000).counts)
    expect_within_a_percent(count.value, 6e7);
}

TEST(Counting, AWrittenGroupThatNeverRunsIsNamedAndNotZero) {
  const auto measured = measure_loop("{" + instructions_times(7) + "},page-faults", 1'000'000);
  EXPECT_EQ(measured.counts.front().status, CountStatus::not_scheduled);
  EXPECT_EQ(measured.counts.back().status, CountStatus::counted);
  EXPECT_TRUE(warns(measured, "event-not-scheduled", "{instructions:u,"));
}

TEST(Counting, TheEighthMemberOfAWrittenGroupCostsOnlyItself) {
  const auto measured = measure_loop("{cycles:u," + instructions_times(7) + "}", 1000);
  EXPECT_TRUE(warns(measured, "event-not-scheduled", "more counters"));
  EXPECT_EQ(measured.counts.back().status, CountStatus::not_scheduled);
}

TEST(Counting, APinnedEventThatDoesNotFitIsNotScheduled) {
  std::string list = "instructions:uD";
  for (int i = 0; i < 6; ++i) list += ",instructions:uD";
  const auto counts = measure_loop(list, 1000).counts;
  EXPECT_EQ(std::count_if(counts.begin(), counts.end(), [](auto& one) { return one.status == CountStatus::counted; }),
            6);
  EXPECT_EQ(counts.back().status, CountStatus::not_scheduled);
}

TEST(Counting, AnEventThatIsNotEmulatedLeavesTheOthersExact) {
  const auto measured = measure_loop("cache-misses:u,instructions:u,cache-references:u,cycles:u", 1000);
  EXPECT_EQ(measured.counts[0].status, CountStatus::unsupported);
  EXPECT_EQ(measured.counts[1].status, CountStatus::counted);
  EXPECT_EQ(measured.counts[3].status, CountStatus::counted);
  EXPECT_FALSE(measured.metrics.back().value) << "a metric with a missing operand is not 0";
}

TEST(Counting, EachThreadOfALaunchedCommandGetsItsOwnCount) {
  auto request = loop_request(10'000'000, 3);
  request.breakdown = Breakdown::thread;
  const auto result = stat_of({"instructions:u,cycles:u"}, {}, request);
  ASSERT_EQ(result.rows.size(), 4U);
  const auto of_row = [&](std::size_t row) { return result.rows[row].values.counts[0].amount.estimate; };
  EXPECT_EQ(of_row(3) - of_row(2), 20'000'000U);
  expect_within_a_percent(of_row(1), 2e7);
  EXPECT_EQ(of_row(0) + of_row(1) + of_row(2) + of_row(3), result.values.counts[0].amount.estimate);
  EXPECT_TRUE(result.ledger.empty());
}

TEST(Counting, AnOrdinaryUserCountsUserModeAndIsToldSo) {
  EXPECT_TRUE(holds_in_child([] {
    if (setuid(1000) != 0) return false;
    const auto measured = measure_loop("instructions,cycles:k", 1000);
    return measured.counts[0].status == CountStatus::counted && warns(measured, "user-mode-only", "instructions") &&
           measured.counts[1].status == CountStatus::unsupported && warns(measured, "event-unsupported", "paranoid=1");
  }));
}

TEST(Rotation, GroupsThatDoNotFitTakeTurnsAndKeepTheirRatios) {
  // Each group needs four of the six general counters. Raw events that are not emulated open and count 0.
  std::ofstream{"/tmp/a.txt"}
      << "EVENTSET\nPMC0 instructions\nPMC1 r11\nPMC2 r1\nPMC3 r2\nPMC4 r3\n\nMETRICS\nIPC PMC0/PMC1\n";
  std::ofstream{"/tmp/b.txt"} << "EVENTSET\nPMC0 r8\nPMC1 r11\nPMC2 r4\nPMC3 r5\nPMC4 r6\n\nMETRICS\nIPC PMC0/PMC1\n";
  const auto result = stat_of({}, {"/tmp/a.txt", "/tmp/b.txt"}, loop_request(150'000'000));
  for (const std::size_t first : {0U, 5U}) {
    const results::Count& count = result.values.counts.at(first);
    EXPECT_EQ(count.status, results::Status::estimated);
    EXPECT_NEAR(count.amount.coverage(), 0.5, 0.1);
    expect_within_a_percent(count.amount.estimate, 3e8);
  }
  for (const auto& metric : result.values.metrics) EXPECT_NEAR(metric.value.value(), 1, 0.001);
}

TEST(Rotation, SetsOnATimerShareTheLoopBetweenThem) {
  Counters counters;
  counters.add_events(instructions_times(6));
  counters.add_events(instructions_times(6));
  counters.rotate_every(10ms);
  counters.setup(0);
  counters.start();
  known_loop(50'000'000);
  counters.stop();
  const auto first = counters.total(0).counts[5];
  const auto second = counters.total(1).counts[5];
  EXPECT_EQ(second.status, CountStatus::counted);
  EXPECT_GT(std::min(first.value, second.value), 30'000'000U);
  expect_within_a_percent(first.value + second.value, 1e8);
}

class UserReads : public testing::Test {
 protected:
  void start(const std::string& events) {
    counters_.setup(counters_.add_events(events));
    counters_.start();
  }
  /// The first event's count from one peek to the next, with the loop between.
  [[gnu::noinline]] std::uint64_t across_loop(std::uint64_t turns) {
    const bool first = counters_.peek(before_);
    known_loop(turns);
    exact_ = counters_.peek(after_) && first;
    return after_[0] - before_[0];
  }

  Counters counters_;
  std::array<std::uint64_t, 12> before_{};
  std::array<std::uint64_t, 12> after_{};
  bool exact_ = false;
};

TEST_F(UserReads, TwoCountersTakeAtMostEightyInstructions) {
  start("instructions,cycles");  // The kernel is counted too, so a system call would show.
  std::uint64_t least = UINT64_MAX;
  for (int i = 0; i < 10; ++i) least = std::min(least, across_loop(1) - 2);
  EXPECT_TRUE(exact_);
  EXPECT_LE(least, 80U);
  std::printf("A read of two counters takes %lu instructions, the call included.\n", least);
}

TEST_F(UserReads, DifferencesAreExactAcrossContextSwitches) {
  start("instructions:u,cycles:u");
  const std::uint64_t overhead = across_loop(1) - 2;
  const std::jthread rival{[] { known_loop(20'000'000); }};
  EXPECT_EQ(across_loop(20'000'000), 40'000'000 + overhead);
  EXPECT_TRUE(exact_);
}

TEST_F(UserReads, MultiplexedCountsNeverJumpAndAreNotCalledExact) {
  start(instructions_times(12));
  for (int i = 0; i < 100; ++i) EXPECT_LT(across_loop(100'000), 250'000U);
  EXPECT_FALSE(exact_);
}

TEST_F(UserReads, FallBackToTheKernelWhereTheyAreForbidden) {
  std::ofstream{"/proc/sys/kernel/perf_user_access"} << 0;
  start("instructions:u");
  const std::uint64_t overhead = across_loop(1) - 2;
  EXPECT_EQ(across_loop(1000), 2000 + overhead);
  EXPECT_TRUE(exact_);
  EXPECT_GT(overhead, 80U);
  std::ofstream{"/proc/sys/kernel/perf_user_access"} << 1;
}

TEST_F(UserReads, AnotherThreadGetsTheOwnersCountAndNotItsOwnRegisters) {
  start("instructions:u");
  known_loop(1'000'000);
  std::thread{[this] { EXPECT_LT(across_loop(10'000'000), 100'000U); }}.join();
  EXPECT_GT(after_[0], 2'000'000U);
}

TEST_F(UserReads, AForkedChildDoesNotTouchPagesThatItLacks) {
  start("instructions:u");
  EXPECT_TRUE(holds_in_child([this] { return across_loop(1'000'000) < 100'000; }));
}

TEST(Verification, FindsInstructionsCountedTruly) {
  const auto machine = events::Machine::host();
  int checked = 0;
  for (const Check& check : verify_counts(events::Resolver{machine}).checks) {
    if (check.subject != "instructions") continue;
    EXPECT_NEAR(check.error().value_or(1), 0, 0.001) << check.figure << check.reason;
    ++checked;
  }
  EXPECT_EQ(checked, 2);
}

}  // namespace
}  // namespace hodo::counting
