// `hodo stat` and `hodo doctor`, end to end.
#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "base/text/text.hpp"
#include "results/result_json.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

using results::Status;
using test::contains;

constexpr std::string_view first_word = "mem:0x10000000/8:w:u";

class Stat : public testing::Test {
 protected:
  void SetUp() override { HODO_NEED(breakpoints); }

  [[nodiscard]] test::Result shell(const std::string& script) const { return test::shell(script, folder_.path()); }
  /// Standard error must hold the JSON and nothing else.
  results::StatResult stat(const std::string& arguments, const std::string& before = "") {
    last_ = shell(before + "hodo stat --format json " + arguments);
    return results::parse_result(last_.err, last_.err);
  }
  static std::uint64_t value(const results::Values& values, std::size_t index = 0) {
    return values.counts.at(index).amount.estimate;
  }

  /// Makes `hodo` run as an ordinary user, from a copy that such a user can reach.
  static std::string as_ordinary_user() {
    if (geteuid() != 0) return "";
    return R"(chmod 777 . && command -v hodo | xargs -I{} cp {} . && PATH=.:$PATH setpriv --reuid 65534 --regid 65534 --clear-groups )";
  }

  test::TempDir folder_;
  test::Result last_;
};

TEST_F(Stat, CountsBreakpointsAndPageFaultsExactly) {
  const auto events = fmt::format("-e {},Page-Faults:u -- counted_workload 1 ", first_word);
  const auto few = stat(events + "1000").values;
  const auto many = stat(events + "3000").values;
  EXPECT_EQ(value(few), 1000U);
  EXPECT_EQ(few.counts[1].event, "Page-Faults:u");
  EXPECT_EQ(few.counts[1].status, Status::counted);
  EXPECT_NEAR(static_cast<double>(value(many, 1) - value(few, 1)), 2000, 15)
      << "start-up varies with the address layout";
  EXPECT_EQ(value(stat(fmt::format("-i -e {} counted_workload 1 10", first_word)).values), 0U);
}

TEST_F(Stat, SplitsALaunchedCommandByThread) {
  const auto result = stat(fmt::format("--per-thread -e {},task-clock counted_workload 20 50", first_word));
  ASSERT_EQ(result.rows.size(), 21U);
  for (const auto& row : result.rows) {
    const auto number = row.label.starts_with("writer ") ? std::stoul(row.label.substr(7)) : 0;
    EXPECT_EQ(value(row.values), 50 * number) << row.label;
    EXPECT_EQ(row.values.counts[1].status, Status::counted);
  }
  const auto& spread = result.values.counts[0].spreads.at(0);
  EXPECT_EQ(spread.max, 1000);
  EXPECT_EQ(spread.sum, 10'500);
  EXPECT_TRUE(result.ledger.empty());
}

TEST_F(Stat, KeepsUpWithTwoThousandThreadsAndNamesThoseThatOutliveIt) {
  const auto result = stat("--per-thread -e page-faults:u counted_workload 2000 0");
  EXPECT_EQ(result.rows.size(), 2001U);
  EXPECT_TRUE(result.ledger.empty());
  const auto hold = "--per-thread -e page-faults:u sh -c 'sleep 5 >/dev/null 2>&1 & echo $!'";
  const auto outlived = stat(hold);
  EXPECT_TRUE(outlived.ledger.has("threads-not-separated") || outlived.rows.size() == 2);
  EXPECT_EQ(shell("kill " + last_.out).status, 0);
}

TEST_F(Stat, ATimelineByThreadFollowsEachFromItsBirth) {
  const auto result = stat(fmt::format("--per-thread -I 5 -e {} sh -c 'counted_workload 20 50; exit 4'", first_word));
  EXPECT_EQ(last_.status, 4);
  ASSERT_EQ(result.rows.size(), 22U);
  std::map<int, std::uint64_t> in_intervals;
  for (const auto& interval : result.intervals) {
    for (const auto& row : interval.rows) in_intervals[row.thread.value()] += value(row.values);
  }
  for (const auto& row : result.rows) {
    EXPECT_EQ(value(row.values), row.label.starts_with("writer ") ? 50 * std::stoul(row.label.substr(7)) : 0);
    EXPECT_EQ(in_intervals[row.thread.value()], value(row.values));
  }
}

TEST_F(Stat, AFollowedCommandStillGetsItsSignalsAndItsSurvivorsRunOn) {
  const std::string follow = "--per-thread -I 1s -e task-clock ";
  EXPECT_EQ(stat(follow + "sh -c 'trap \"exit 5\" USR1; kill -USR1 $$'").exit_status, 5);
  EXPECT_EQ(stat(follow + "--duration 20ms counted_workload 8 1000000").exit_status, 0);
  stat(follow + "sh -c 'mkfifo go back; (read -r _ <go; /bin/echo alive >back) >/dev/null 2>&1 &'");
  EXPECT_EQ(shell("echo >go; cat back").out, "alive\n");
}

TEST_F(Stat, SplitsAPinnedCommandByCpuWithoutScaling) {
  const std::string cpu{trim(shell("awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status").out)};
  const auto result = stat(fmt::format("--per-cpu --pin {} -e {} counted_workload 1 77", cpu, first_word));
  for (const auto& row : result.rows) EXPECT_EQ(value(row.values), row.label == "CPU" + cpu ? 77U : 0U);
  EXPECT_EQ(result.values.counts[0].status, Status::counted);
}

TEST_F(Stat, SixBreakpointsTakeTurnsOnFourRegisters) {
  std::string events{first_word};
  for (int word = 1; word < 6; ++word) events += fmt::format(",mem:{:#x}/8:w:u", 0x10000000 + 8 * word);
  const auto counts = stat(fmt::format("--rotate 2ms -e {} counted_workload 0 0 300", events)).values.counts;
  EXPECT_EQ(counts.at(5).status, Status::estimated);
  EXPECT_GT(counts[5].amount.raw, 0U);
  EXPECT_NEAR(static_cast<double>(counts[0].amount.raw + counts[5].amount.raw), std::stod(last_.out),
              std::stod(last_.out) / 2);
  EXPECT_NEAR(counts[0].amount.coverage() + counts[5].amount.coverage(), 1, 0.5);
}

TEST_F(Stat, GroupsCountAtOnceIfTheyFitAndRotateOnRequest) {
  folder_.write("a.txt", "EVENTSET\nPMC0 page-faults\n\nMETRICS\nRate [1/s] PMC0/time\n");
  folder_.write("b.txt", "EVENTSET\nPMC0 task-clock\n\nMETRICS\nBusy PMC0/time/1.E9\n");
  for (const auto& count : stat("-M a.txt -M b.txt true").values.counts) EXPECT_EQ(count.status, Status::counted);
  const auto rotated = stat("-M a.txt,b.txt --rotate 2ms counted_workload 0 0 200").values;
  EXPECT_EQ(rotated.counts.at(1).status, Status::estimated);
  EXPECT_EQ(rotated.metrics.at(1).coverage, rotated.counts[1].amount.coverage());
}

TEST_F(Stat, ATimelineAddsUpToTheTotal) {
  const auto result =
      stat(fmt::format("-I 5 -e {} sh -c 'counted_workload 1 500; sleep 0.1; counted_workload 1 70'", first_word));
  std::uint64_t sum = 0;
  for (const auto& interval : result.intervals) sum += value(interval.values);
  EXPECT_EQ(sum, 570U);
  EXPECT_EQ(result.intervals.back().end_ns, result.elapsed_ns);
  EXPECT_EQ(stat("-I 2 --interval-count 3 sleep 100").intervals.size(), 3U);
}

TEST_F(Stat, RepeatsGiveTheMeanAndItsInterval) {
  const auto result =
      stat(fmt::format("-r 3 -e {} sh -c 'echo >>runs; counted_workload 1 $(wc -l <runs)0'", first_word));
  EXPECT_EQ(value(result.values), 20U);
  EXPECT_EQ(value(result.runs.at(2).values), 30U);
  EXPECT_NEAR(result.values.counts[0].spreads.at(0).margin_95().value(), 24.84, 0.01);
}

TEST_F(Stat, AttachesToAProcessUntilItEnds) {
  // The first interval's line shows that counting has begun.
  const auto run = shell(fmt::format(R"(mkfifo go; (read -r _ <go; exec counted_workload 2 100) &
    hodo stat -p $! -e {} -x, -I 5 --summary 2>out & until [ -s out ]; do sleep 0.01; done; echo >go; wait; tail -n 1 out)",
                                     first_word));
  EXPECT_TRUE(contains(run.out, "summary,300,"));
  EXPECT_EQ(stat("-t $$ --per-thread --duration 5ms; :").rows.size(), 1U);
  EXPECT_TRUE(contains(shell("hodo stat -p 4194304").err, "does not exist"));
}

TEST_F(Stat, SaysSoWhenAThreadStartsAfterAttaching) {
  const auto run = shell(R"(mkfifo go; (read -r _ <go; exec counted_workload 1 1000000000) & program=$!
    hodo stat -p $program --per-thread -e page-faults:u -I 5 2>out & stat=$!
    until [ -s out ]; do sleep 0.01; done; echo >go
    until (( $(ls /proc/$program/task | wc -l) >= 2 )); do sleep 0.01; done
    kill $stat; wait $stat; kill $program; cat out)");
  EXPECT_TRUE(contains(run.out, "threads-not-separated"));
}

TEST_F(Stat, CountsWholeCpusCoresSocketsAndCgroups) {
  HODO_NEED(whole_cpus);
  for (const auto* breakdown : {"-A", "--per-core", "--per-socket"}) {
    const auto result = stat(fmt::format("-a {} -e {} counted_workload 1 40", breakdown, first_word));
    EXPECT_GE(value(result.values), 40U);
    EXPECT_EQ(result.values.counts[0].spreads.at(0).sum, static_cast<double>(value(result.values)));
  }
  EXPECT_TRUE(contains(shell("hodo stat -G no-such-cgroup true").err, "no-such-cgroup"));
  HODO_NEED(cgroup2);
  EXPECT_GE(value(stat(fmt::format("-G / -e {} counted_workload 1 40", first_word)).values), 40U);
}

TEST_F(Stat, PassesOnTheCommandsOutputAndStatus) {
  EXPECT_EQ(stat("sh -c 'echo hello; exit 7'").exit_status, 7);
  EXPECT_EQ(last_.out, "hello\n");
  EXPECT_EQ(last_.status, 7);
  EXPECT_TRUE(stat("sh -c 'kill -KILL $$'").ledger.has("command-signalled"));
  EXPECT_EQ(last_.status, 128 + 9);
  EXPECT_EQ(stat("--duration 5ms sleep 100").exit_status, 0);
  EXPECT_EQ(stat("sh -c 'kill -TERM $PPID; exec sleep 100'").exit_status, 128 + 15) << "our signal is passed on";
  EXPECT_EQ(shell("hodo stat --strict -e software/config=9999/ true").status, 3);
}

TEST_F(Stat, AFailureRunsNothingAndKeepsTheEarlierFile) {
  folder_.write("out", "earlier");
  EXPECT_EQ(shell("hodo stat -o out ./no-such-program").status, 1);
  EXPECT_EQ(shell("hodo stat -o no/such/folder touch ran").status, 1);
  for (const auto* flags : {"-e page-fualts", "-I 0", "-r 0", "-C 99999", "-p x", "-a -p 1", "-r 2 -I 5"}) {
    EXPECT_EQ(shell(fmt::format("hodo stat -o out {} touch ran", flags)).status, 2) << flags;
  }
  EXPECT_TRUE(contains(
      shell("ulimit -n 12; hodo stat -e cs,cs,cs,cs,faults,faults,faults,faults,faults,faults,faults,faults touch ran")
          .err,
      "ulimit -n"));
  EXPECT_EQ(shell("ls; cat out").out, "out\nearlier");
}

TEST_F(Stat, AnOrdinaryUserGetsASummaryAndNoFalseZero) {
  HODO_NEED_PROGRAM("setpriv");
  HODO_NEED(paranoid_two);
  const auto result = stat("--per-thread sh -c 'sleep 0.01; :'", as_ordinary_user());
  EXPECT_EQ(result.values.counts.at(1).event, "context-switches");
  EXPECT_EQ(result.values.counts[1].status, Status::unsupported);
  EXPECT_TRUE(result.values.counts.at(3).user_only && result.ledger.has("user-mode-only"));
  EXPECT_EQ(result.rows.size(), 2U);
  const auto refused = shell(as_ordinary_user() + "hodo stat -a true");
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(contains(refused.err, "perf_event_paranoid=0"));
  EXPECT_TRUE(contains(shell(as_ordinary_user() + "hodo doctor").out, "perf_event_paranoid=1"));
}

TEST_F(Stat, PerfsCsvHasPerfsFields) {
  const auto columns = [&](const std::string& tool, const std::string& flags) {
    return shell(fmt::format("{} stat -x';' {} -e {},task-clock:u counted_workload 1 9 2>&1 | awk -F';' 'NR == 1 {{ "
                             "print $1, $2, NF }} NR == 2 {{ print $2, $3, NF, $NF }}'",
                             tool, flags, first_word))
        .out;
  };
  EXPECT_EQ(columns("hodo", ""), "9  7\nmsec task-clock:u 7 CPUs utilized\n");
  for (const auto& perf : test::reference_perfs()) EXPECT_EQ(columns("hodo", "-r 2"), columns(perf, "-r 2")) << perf;
}

TEST_F(Stat, StrictParsersAcceptAwkwardNamesAndAnUndefinedMetric) {
  HODO_NEED_PROGRAM("python3");
  folder_.write("g.txt",
                "EVENTSET\nPMC0 software/config=2,period=0x10/\n\nMETRICS\nA \"quoted\", name PMC0/(PMC0-PMC0)\n");
  const auto run =
      shell(R"(hodo stat -M g.txt --format csv true 2>c; hodo stat -M g.txt --format json true 2>j; python3 -c '
import csv, json
row = next(row for row in csv.DictReader(open("c"), strict=True) if row["kind"] == "metric")
metric = json.load(open("j"), parse_constant=lambda word: 1 / 0)["metrics"][0]
print(row["event"], row["status"], repr(row["value"]), None in row, metric["value"], metric["reason"] == row["reason"] != "")')");
  EXPECT_EQ(run.out, "A \"quoted\", name unavailable '' False None True\n") << run.err;
}

TEST_F(Stat, TextShowsRowsWithTheirSummaryAndWordsForWhatIsMissing) {
  const auto text =
      shell(fmt::format("hodo stat --per-thread -e {},software/config=9999/ counted_workload 2 1000 2>&1 | tr -s ' '",
                        first_word))
          .out;
  for (const auto* part : {"sum 3,000", "max 2,000", "mean 1,000", "unsupported software/config=9999/", "elapsed"}) {
    EXPECT_TRUE(contains(text, part));
  }
  EXPECT_LT(text.find("writer 2"), text.find("writer 1")) << "the busiest thread comes first";
}

TEST_F(Stat, AnInventedCpuStillCounts) { EXPECT_GT(value(stat("true", "HODO_CPUID=GenuineIntel-99-1-0 ").values), 0U); }

TEST_F(Stat, ASavedResultReadsBackAsItWasWritten) {
  for (const auto* flags : {"-I 1 --per-cpu", "-e duration_time,software/config=9999/ --per-thread"}) {
    TextBuffer again;
    const auto result = stat(fmt::format("{} sleep 0.003", flags));
    results::write_result_json(again, result);
    const auto reread = results::parse_result(again.view(), "again");
    EXPECT_EQ(reread.rows.size(), result.rows.size());
    EXPECT_EQ(reread.ledger.warnings(), result.ledger.warnings());
    EXPECT_EQ(value(reread.values), JsonValue::parse(last_.err, "")["counts"][0]["value"].to_uint());
  }
}

TEST_F(Stat, TheCExampleSeesFaultsOnlyInFreshMemory) {
  const auto faults = shell("counters | awk '$1 == \"page-faults\" { print ($2 >= 16) }'");
  EXPECT_EQ(faults.out, "1\n0\n") << faults.err;
}

TEST_F(Stat, DoctorAgreesWithWhatCanBeCounted) {
  const auto diagnosis = test::run_hodo({"doctor", "--format", "json"}).json();
  std::map<std::string, bool> available;
  for (const auto& capability : diagnosis["capabilities"].items()) {
    available[capability["name"].text()] = capability["available"].to_bool().value();
    EXPECT_FALSE(capability["detail"].text().empty());
  }
  EXPECT_TRUE(available.at("breakpoints"));
  EXPECT_EQ(available.at("system-wide"), test::lack_of(test::Need::whole_cpus).empty());
  EXPECT_EQ(available.at("hardware-counters"), stat("-e instructions:u true").values.counts[0].has_value());
}

}  // namespace
}  // namespace hodo
