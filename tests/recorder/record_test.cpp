#include <array>
#include <sstream>

#include "kernel/system.hpp"
#include "recorder/recording_fixture.hpp"

namespace hodo::test {
namespace {

using Record = WithRecording;

TEST_F(Record, FollowsThreadsAndChildrenAndSaysWhatItSamples) {
  const auto result = sh("hodo record -g -- $work spin-family 40");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.err, "hodo: sampling c"));
  EXPECT_TRUE(contains(result.err, "ring buffer"));
  auto samples = samples_by("symbol");
  for (const auto* name : {"early_work", "late_work", "child_work"}) EXPECT_GT(samples[name], 20U) << name;
  EXPECT_EQ(check()["complete"].to_bool(), true);
  expect_perf_agrees();
}

TEST_F(Record, WritesEveryFormSoThatPerfReadsIt) {
  for (const std::string flags :
       {"-z -g", "-o - >perf.data", "-z -o - >perf.data", "--call-graph dwarf,512 -k raw",
        "-e cpu-clock,page-faults -d -o - >perf.data", "-e '{cpu-clock,page-faults}' -k perf", "--off-cpu -D 1"}) {
    SCOPED_TRACE(flags);
    ASSERT_EQ(sh("hodo record " + flags + " -- sh -c \"echo words; $work spin 15\"").status, 0);
    EXPECT_EQ(check()["complete"].to_bool(), true);
    expect_perf_agrees();
  }
}

TEST_F(Record, GivesAFixedPeriodOfASoftwareEventOneSampleEach) {
  ASSERT_EQ(sh("hodo record -e page-faults:u -c 100 -- $work faults 3000").status, 0);
  const auto periods = periods_of("page-faults").begin()->second;
  EXPECT_NEAR(static_cast<double>(periods.size()), 30, 5);
  EXPECT_EQ(periods, std::vector<std::uint64_t>(periods.size(), 100));
}

// Ticks and programs' own timers come at multiples of 250 us. A rate in step with them sees their work always or never.
TEST_F(Record, SamplesAtEveryPhaseOfTheTickByDefault) {
  constexpr std::uint64_t beat_ns = 250'000;
  for (const std::string flags : {"", "--companion page-faults"}) {
    ASSERT_EQ(sh("hodo record -e cpu-clock " + flags + " -- $work spin 300").status, 0);
    std::istringstream times{sh("hodo script --samples-only -F time --ns | tr -d ' .:'").out};
    std::array<std::uint64_t, 10> by_phase{};
    std::uint64_t samples = 0;
    for (std::uint64_t time_ns = 0; times >> time_ns; ++samples)
      ++by_phase.at(time_ns % beat_ns * by_phase.size() / beat_ns);
    EXPECT_GT(samples, 300U) << flags;
    EXPECT_LT(std::ranges::max(by_phase), samples / 4) << flags;
  }
}

TEST_F(Record, GivesEveryRecordItsCpuWhateverItsOtherFields) {
  const int cpu = kernel::allowed_cpus().back();
  std::vector<std::string> readers = reference_perfs();
  readers.emplace_back("hodo");
  for (const std::string flags : {"", "-d -g", "-e minor-faults:u", "--switch-events", "--off-cpu", "--off-cpu -d",
                                  "--call-graph dwarf", "--call-graph dwarf,65528", "-m 1"}) {
    SCOPED_TRACE(flags);
    const auto recorded =
        sh(fmt::format("taskset -c {} hodo record -e page-faults:u -c 7 {} -- $work faults 2000", cpu, flags));
    ASSERT_EQ(recorded.status, 0) << recorded.err;
    // A waker may be any program, on any CPU.
    for (const auto& reader : readers) {
      const auto cpus = sh(reader + " script -i perf.data -F tid,cpu,event --show-task-events --show-mmap-events" +
                           R"( | awk '$1 > 0 && !/perf-exec|sched_waking/ {print $2}' | sort -u)");
      EXPECT_EQ(cpus.out, fmt::format("[{:03}]\n", cpu)) << reader << cpus.err;
    }
  }
}

TEST_F(Record, SpendsNoRoomInItsRingsOnTheCpu) {
  HODO_NEED(lost_counts);
  constexpr std::uint64_t ring_bytes = 256 << 10;
  constexpr std::uint64_t bytes_with_cpu = 40;
  // The workload stops its recorder, so that nothing empties the ring.
  sh(fmt::format(R"sh(taskset -c {} hodo record -e page-faults:u -c 2 -m 256K -- \
      sh -c 'kill -STOP $PPID; sampled_workload faults 30000; kill -CONT $PPID' & wait -f $!)sh",
                 kernel::allowed_cpus().back()));
  EXPECT_GT(check()["lost_events"].to_uint(), 0U);
  EXPECT_GT(check()["samples"].to_uint(), ring_bytes / bytes_with_cpu * 11 / 10);
}

TEST_F(Record, StoresTracepointsWithTheirFields) {
  HODO_NEED(tracepoints);
  for (const std::string output : {"", "-o - >perf.data"}) {
    sh("hodo record -e sched:sched_process_exec --filter 'filename ~ \"*true\"' " + output + " -- env true");
    EXPECT_EQ(check()["samples"].to_uint(), 1U);
    EXPECT_TRUE(contains(sh("hodo script").out, "/true pid="));
    for (const auto& perf : reference_perfs())
      EXPECT_TRUE(contains(sh(perf + " script -i perf.data --kallsyms /dev/null").out, "/true pid="));
  }
}

TEST_F(Record, SamplesTheWholeMachineWithTheNamesOfRunningPrograms) {
  HODO_NEED(whole_cpus);
  const auto result =
      sh("$work serve & await ready; hodo record -a -F 2000 --duration 0.3s; status=$?; kill $!; exit $status");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GT(samples_by("symbol")["early_work"], 0U);
}

TEST_F(Record, FitsItsBuffersToLockedMemoryAndNamesTheLimit) {
  const auto fitted = sh("ulimit -l 256; $as_user hodo record -- $work spin 20");
  EXPECT_EQ(fitted.status, 0) << fitted.err;
  EXPECT_GT(samples_by("symbol")["early_work"], 0U);
  HODO_NEED(paranoid_two);
  EXPECT_TRUE(contains(fitted.err, "[kernel-unseen]"));
  EXPECT_TRUE(contains(sh("hodo check").out, "[kernel-unseen]"));

  const auto refused = sh("ulimit -l 256; $as_user hodo record -m 1G -- touch ran; status=$?; ls; exit $status");
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(contains(refused.err, "kernel.perf_event_mlock_kb"));
  EXPECT_EQ(refused.out, "perf.data\n") << "the command has not run, and the earlier recording is in place";
}

TEST_F(Record, TakesStacksWithoutPrivilege) {
  for (const std::string flags : {"-g", "--call-graph dwarf", "--unwind --off-cpu", "-g -c 500000 --jitter 0xfff"}) {
    const auto result = sh("$as_user hodo record " + flags + " -- $work spin 30");
    ASSERT_EQ(result.status, 0) << flags << result.err;
    EXPECT_GT(check()["stacks"]["whole"].to_uint(), 0U) << flags;
  }
}

TEST_F(Record, CountsEveryLostSampleEvenTheLast) {
  HODO_NEED(lost_counts);
  HODO_NEED(breakpoints);
  // The workload stops its recorder, so that nothing empties the rings.
  const auto result = sh(R"sh(hodo record -e mem:$($work address):w -m 1 -- \
      sh -c 'kill -STOP $PPID; sampled_workload writes 5000; kill -CONT $PPID' & wait -f $!)sh");
  EXPECT_TRUE(contains(result.err, "[lost-samples]"));
  const auto ledger = check();
  EXPECT_GT(ledger["lost_events"].to_uint(), 4000U);
  EXPECT_EQ(ledger["lost_events"].to_uint(), ledger["lost_samples"].to_uint());
  // A few of the lost records are mappings and exits.
  EXPECT_NEAR(static_cast<double>(*ledger["samples"].to_uint() + *ledger["lost_events"].to_uint()), 5020, 20);
}

TEST_F(Record, AttachesToThreadsOldAndNewAndLeavesThemRunning) {
  const auto result = sh(R"sh($work serve & service=$!; await ready
      hodo record -p $service -- sh -c 'touch go; until [ -e done ]; do sleep 0.02; done; sleep 0.05' || exit
      grep State /proc/$service/status; kill $service)sh");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_TRUE(contains(result.out, "sleeping"));
  auto samples = samples_by("symbol");
  EXPECT_GT(samples["early_work"], 0U);
  EXPECT_GT(samples["late_work"], 30U);
  EXPECT_LT(samples["late_work"], 400U) << "60 ms at about 4 kHz, counted once";
  EXPECT_EQ(samples_by("comm").size(), 1U);
  expect_perf_agrees();
}

TEST_F(Record, EndsWhenTheAttachedThreadDoes) {
  const auto result = sh("sh -c 'until [ -e perf.data ]; do sleep 0.01; done' & hodo record -t $!");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(check()["complete"].to_bool(), true);
}

TEST_F(Record, FinishesTheFileAndPassesOnTheStatus) {
  const std::map<std::string, int> endings{{"$work spin 10 3", 3},
                                           {"$work spin 10 -11", 139},
                                           {R"(sh -c "$work spin 10; kill -INT \$PPID; exec sleep 60")", 130},
                                           {R"(sh -c "$work spin 10; kill -TERM \$PPID; exec sleep 60")", 143},
                                           {"--duration 0.3s $work spin 60000", 0}};
  for (const auto& [command, status] : endings) {
    EXPECT_EQ(sh("ulimit -c 0; hodo record " + command).status, status) << command;
    EXPECT_EQ(check()["complete"].to_bool(), true) << command;
    EXPECT_GT(samples_by("symbol")["early_work"], 0U) << command;
  }
}

TEST_F(Record, KeepsTheEarlierFileAsOldButNotForAFailedStart) {
  const auto result = sh(R"sh(echo earlier >perf.data; hodo record no-such-program; echo $?; cat perf.data
      hodo record -o missing/x.data touch ran; echo $?; hodo record true; cat perf.data.old; ls)sh");
  EXPECT_EQ(result.out, "1\nearlier\n1\nearlier\nperf.data\nperf.data.old\n");
  EXPECT_TRUE(contains(result.err, "cannot run 'no-such-program'"));
}

TEST_F(Record, OutlivesItsRecorder) {
  for (const std::string flags : {"", "-z", "-o - >perf.data"}) {
    SCOPED_TRACE(flags);
    // The recorder is killed once it has had time to store all the work.
    sh("hodo record -e cpu-clock " + flags + R"sh( -- sh -c "$work spin 50
        until [ \$(hodo script -F ip,sym 2>&1 | grep -c early_work) -ge 100 ]; do sleep 0.1; done
        kill -KILL \$PPID" & wait)sh");
    const auto ledger = check();
    EXPECT_EQ(ledger["complete"].to_bool(), false);
    EXPECT_EQ(ledger["warnings"][0]["code"].text(), "unfinished");
    expect_perf_agrees();
  }
}

TEST_F(Record, LeavesAReadableFileWhenThereIsNoMoreRoom) {
  const auto result = sh("ulimit -f 40; hodo record -e cpu-clock -F 1000 -g -- $work spin 60000");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.err, "cannot write 'perf.data'"));
  EXPECT_EQ(check()["complete"].to_bool(), false);
  EXPECT_GT(check()["samples"].to_uint(), 200U);
  expect_perf_agrees();
}

TEST_F(Record, LosesNothingToTheRoomThatALargeFileGrowsBy) {
  const std::string record = "hodo record -e cpu-clock -F 1000 --call-graph dwarf,16384 -- ";
  const auto is_ending_in_zeros = [&] { return sh("cmp -s -n 8 <(tail -c 8 perf.data) /dev/zero").status == 0; };
  ASSERT_EQ(sh(record + "$work spin 1000").status, 0);
  ASSERT_EQ(sh("test $(stat -c %s perf.data) -gt $((4 << 20))").status, 0);
  EXPECT_EQ(check()["complete"].to_bool(), true);
  EXPECT_FALSE(is_ending_in_zeros());
  expect_perf_agrees();
  for (const std::string& cut : {"ulimit -f 7000; " + record + "$work spin 60000",
                                 record + R"(sh -c "$work spin 1000; sleep 0.5; kill -KILL \$PPID" & wait)"}) {
    SCOPED_TRACE(cut);
    sh(cut);
    EXPECT_EQ(check()["warnings"][0]["code"].text(), "unfinished");
    EXPECT_GT(check()["samples"].to_uint(), 256U);
    expect_perf_agrees();
  }
}

TEST_F(Record, EndsQuietlyWhenItsPipeCloses) {
  EXPECT_EQ(sh("hodo record -o - $work spin 60000 | head -c 8; exit ${PIPESTATUS[0]}").status, 141);
}

TEST_F(Record, StoresBuildIdsSoThatAReplacedProgramGetsNoWrongNames) {
  sh(R"sh(cp "$(command -v $work)" app; hodo record ./app spin 40; rm app; cp "$(command -v hodo)" app)sh");
  EXPECT_TRUE(contains(sh("hodo check").out, "[build-id-mismatch]"));
  EXPECT_EQ(samples_by("symbol").count("early_work"), 0U);
}

TEST_F(Record, SamplesOnlyBetweenAcknowledgedEnableAndDisable) {
  for (const std::string flags : {"", "--jitter 0xffff"}) {
    const auto result =
        sh("rm -f ctl ack; mkfifo ctl ack; hodo record -e cpu-clock --start-paused --control fifo:ctl,ack " + flags +
           " $work phases");
    ASSERT_EQ(result.status, 0) << result.err;
    auto samples = samples_by("symbol");
    EXPECT_GT(samples["late_work"], 10U) << flags;
    EXPECT_EQ(samples["paused_work"], 0U) << flags;
  }
}

TEST_F(Record, TakesCommandsFromADescriptor) {
  const auto result = sh("hodo record --control fd:0,1 sleep 60 <<<$'ping\\r\\n\\nnonsense\\nSTOP' | tr -d '\\0'");
  EXPECT_EQ(result.out, "ack\nack\n");
  EXPECT_TRUE(contains(result.err, "ignored a control command"));
}

TEST_F(Record, StoresSwitchesForOffCpuTime) {
  sh("hodo record --off-cpu sleep 0.01");
  EXPECT_GE(check()["records"]["SWITCH"].to_uint(), 2U);
  HODO_NEED(paranoid_two);
  EXPECT_TRUE(contains(sh("$as_user hodo record --off-cpu sleep 0.01").err, "[off-cpu-no-wakers]"));
  EXPECT_GE(check()["records"]["SWITCH"].to_uint(), 2U);
}

TEST_F(Record, NamesItsFileByRank) {
  EXPECT_EQ(sh("OMPI_COMM_WORLD_RANK=3 hodo record -o run.%r.data true; ls").out, "run.3.data\n");
}

TEST_F(Record, RefusesBadFlagsByName) {
  const std::map<std::string, std::string> refusals{
      {"", "nothing to record"},
      {"-c 0 true", "period is zero"},
      {"-F 0 true", "frequency is zero"},
      {"-c 5 -F 5 true", "-c cannot be used with -F"},
      {"-m 0 true", "bad buffer size"},
      {"-p 0", "bad list of ids"},
      {"-z99 true", "compression level"},
      {"--call-graph dwarf,70000 true", "bad call graph"},
      {"-j sideways true", "unknown branch filter"},
      {"-k sundial true", "unknown clock"},
      {"--start-paused true", "needs --control"},
      {"--control tcp:1 true", "bad control"},
      {"-e page-faults -c 0 --jitter 1 true", "period is zero"},
      {"-e page-faults -c 1 --first-period 0 true", "first-period is zero"},
      {"-e page-faults -c 9 --jitter 0x7fffffffffffffff true", "jitter mask"},
      {"-e page-faults --jitter 1 true", "needs a period"},
      {"--set cpu-clock --switch-after 2 --switch-timeout 1ms true", "both on a timeout"},
      {"--set cpu-clock --set task-clock true", "never switches"},
      {"-a --jitter 1 true", "with -a or -C"},
  };
  for (const auto& [flags, words] : refusals) {
    const auto result = sh("hodo record " + flags + "; status=$?; ls; exit $status");
    EXPECT_EQ(result.status, 2) << flags;
    EXPECT_TRUE(contains(result.err, words));
    EXPECT_EQ(result.out, "") << flags;
  }
}

}  // namespace
}  // namespace hodo::test
