#include <algorithm>
#include <numeric>
#include <set>

#include "recorder/recording_fixture.hpp"

namespace hodo::test {
namespace {

using PeriodList = std::vector<std::uint64_t>;

class ProgrammedRecord : public WithRecording {
 protected:
  void SetUp() override {
    HODO_NEED(breakpoints);
    HODO_NEED(ptrace);
  }

  /// `$left` and `$right` are the events for writes to the workload's first two words.
  Result with_events(const std::string& script) const {
    return sh("left=mem:$($work address 0):w:u right=mem:$($work address 1):w:u\n" + script);
  }
  Result record(const std::string& flags) const { return with_events("hodo record " + flags); }

  [[nodiscard]] std::multiset<PeriodList> period_lists() const {
    std::multiset<PeriodList> lists;
    for (const auto& [tid, periods] : periods_of("mem:")) lists.insert(periods);
    return lists;
  }
};

TEST_F(ProgrammedRecord, GivesEachThreadAndChildItsFirstSteadyAndLongPeriods) {
  const auto result = record("-e $left -c 100 --first-period 7 --long-period 250 --batch 3 $work writes-family 1000");
  EXPECT_TRUE(contains(result.err, "the target was stopped 21 times"));
  const PeriodList each{7, 100, 100, 250, 100, 100, 250};
  EXPECT_EQ(period_lists(), (std::multiset{each, each, each}));
  expect_perf_agrees();
}

TEST_F(ProgrammedRecord, StopsTheTargetOnlyWhileThePeriodStillChanges) {
  EXPECT_TRUE(contains(record("-e $left -c 100 --first-period 7 $work writes 1000").err, "stopped 1 time,"));
  EXPECT_EQ(check()["total_period"].to_uint(), 907U);
}

TEST_F(ProgrammedRecord, RepeatsItsJitterForASeed) {
  const auto lists_for = [&](const std::string& seed) {
    record("-e $left -c 20 --jitter 0xf --seed " + seed + " $work writes-family 1500");
    return period_lists();
  };
  const auto lists = lists_for("5");
  EXPECT_EQ(std::set(lists.begin(), lists.end()).size(), 3U) << "each thread draws its own numbers";
  for (const auto& periods : lists) {
    EXPECT_EQ(periods[0], 20U);
    EXPECT_GE(*std::min_element(periods.begin(), periods.end()), 20U);
    EXPECT_LE(*std::max_element(periods.begin(), periods.end()), 35U);
    EXPECT_LT(1500 - std::accumulate(periods.begin(), periods.end(), std::uint64_t{0}), 35U);
  }
  EXPECT_EQ(lists_for("5"), lists);
  EXPECT_NE(lists_for("6"), lists);
}

TEST_F(ProgrammedRecord, JitterSharesALoopFairlyWhereAFixedPeriodBlamesOneFunction) {
  record("-e $left -c 8 --jitter 0 $work writes 12000");
  EXPECT_EQ(samples_by("symbol"), (Counts{{"write_right", 1500}}));
  record("-e $left -c 8 --jitter 7 $work writes 12000");
  auto samples = samples_by("symbol");
  const auto left = static_cast<double>(samples["write_left"]);
  EXPECT_NEAR(left / (left + static_cast<double>(samples["write_right"])), 0.5, 0.06);
}

TEST_F(ProgrammedRecord, StoresCompanionsWithoutStoppingTheTarget) {
  for (const std::string flags : {"-g -e $left --companion $right", "-e \"{$left,$right}:S\" -o - >perf.data"}) {
    const auto result = record("-c 100 " + flags + " $work writes 300 1");
    EXPECT_FALSE(contains(result.err, "stopped"));
    EXPECT_EQ(periods_of("mem:").begin()->second, (PeriodList{100, 200, 100, 200, 100, 200})) << flags;
    expect_perf_agrees();
  }
  record("-c 100 -e $left --cumulative-companion $right $work writes 300 1");
  EXPECT_EQ(sh("hodo script -F event,weight | awk '$2 > 0 {print $2}'").out, "200\n400\n600\n");
}

TEST_F(ProgrammedRecord, ReportsCompanionsAndTheirRatesByFunction) {
  record("-c 10 -e $left --companion $right $work writes 1000 1");
  const auto report = sh("hodo report --sort symbol --format json").json();
  const auto& row = report["events"][0]["rows"][0];
  EXPECT_EQ(row["symbol"].text(), "write_right");
  EXPECT_EQ(row["companions"].items().at(0).to_uint(), 2000U);
  EXPECT_EQ(row["metrics"].items().at(0).to_double(), 2);
  EXPECT_EQ(report["events"][1]["companion_of"].to_uint(), 0U);
  EXPECT_TRUE(contains(sh("hodo report --sort symbol | tr -s ' '").out, " 100 2,000 2.00 write_right"));
  EXPECT_TRUE(contains(sh("hodo report --header-only").out, "counted 1,000, sampled 1,000"));
}

TEST_F(ProgrammedRecord, SwitchesSetsAndSaysHowLongEachRan) {
  const auto result = record("-c 100 --switch-after 3 --set $left --set $right $work writes 1000 1");
  EXPECT_TRUE(contains(result.err, "set 0 had 3 turns"));
  EXPECT_TRUE(contains(sh("hodo check").out, "set 1 had 2 turns"));
  EXPECT_EQ(samples_by("set"), (Counts{{"0", 7}, {"1", 6}}));
  expect_perf_agrees();
}

TEST_F(ProgrammedRecord, ReturnsTagsToTheReport) {
  record("-e page-faults/period=10,tag=0xffffffffffffffff/u,minor-faults/period=10,tag=7/u $work faults 100");
  const auto samples = samples_by("tag");
  EXPECT_EQ(samples.size(), 2U);
  EXPECT_EQ(samples.count("18446744073709551615") + samples.count("7"), 2U);
}

TEST_F(ProgrammedRecord, FollowsAnExecFromAnotherThread) {
  record("-e $left -c 100 --first-period 7 $work exec-from-thread 250");
  EXPECT_EQ(period_lists(), (std::multiset{PeriodList{7, 100, 100}}));
}

TEST_F(ProgrammedRecord, PassesOnSignalsStopsAndTheStatus) {
  EXPECT_EQ(record("-e $left -c 5 --jitter 1 $work spin 1 3").status, 3);
  EXPECT_EQ(record("-e $left -c 5 --jitter 1 $work spin 1 -15").status, 143);
  const auto result = record(R"sh(-e $left -c 5 --jitter 1 bash -c 'sh -c "kill -STOP \$\$; echo resumed" &
      until grep -qi "state:.t" /proc/$!/status; do sleep 0.01; done; sleep 0.1; echo stopped
      while kill -CONT $! 2>/dev/null; do sleep 0.01; done')sh");
  EXPECT_EQ(result.out, "stopped\nresumed\n");
}

TEST_F(ProgrammedRecord, CountsTheThreadsThatItHasNoDescriptorsFor) {
  const auto cpus = "$(getconf _NPROCESSORS_ONLN)";
  const auto result = with_events(fmt::format(
      "ulimit -n $((30 + {})); timeout -s KILL 100 hodo record -e $left -c 5 --jitter 1 $work threads 40", cpus));
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.err, "of 41 threads have no samples"));
}

TEST_F(ProgrammedRecord, NeverLeavesTheTargetStopped) {
  // Under Yama only an ancestor may trace, so the shell that starts the target becomes its recorder.
  for (const std::string signal : {"INT", "KILL", "KILL", "KILL", "KILL", "KILL", "KILL"}) {
    const auto result = with_events("signal=" + signal + R"sh(; rm -f go ready perf.data ended
        ( { sh -c 'echo $$ >target; exec $0 writes-until-go' $work; echo $? >status; touch ended; } &
          await ready; exec hodo record -e $left -c 2 --jitter 1 -p $(<target) ) &
        await perf.data; sleep 0.02; kill -$signal $!; wait $!; touch go
        timeout 20 sh -c 'until [ -e ended ]; do sleep 0.01; done' || kill -KILL $(<target); cat status)sh");
    EXPECT_EQ(result.out, "0\n") << signal << result.err;
  }
}

}  // namespace
}  // namespace hodo::test
