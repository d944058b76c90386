#include <fmt/core.h>

#include <csignal>
#include <map>

#include "base/io/files.hpp"
#include "regions/workloads.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

constexpr std::string_view inner_name = "inner, \"quoted\"";

/// Runs shell commands in a folder of its own.
class Marked : public ::testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }

  [[nodiscard]] Result sh(const std::string& script) const { return shell(script, folder.path()); }
  [[nodiscard]] JsonValue file(std::string_view name) const { return JsonValue::parse(read_file(folder / name), name); }

  /// `before` may set limits and variables.
  JsonValue stat(const std::string& arguments, int status = 0, const std::string& before = "") {
    last = sh(fmt::format("{} hodo stat --regions --format json -o stat.json {}", before, arguments));
    EXPECT_EQ(last.status, status) << last.err;
    return file("stat.json");
  }

  /// Starts a controllable program as $pid. `work` makes it do one round, and waits for that.
  [[nodiscard]] Result with_server(const std::string& script) const {
    return sh(R"(set -e; coproc regions_workload serve; pid=$COPROC_PID; read -r <&"${COPROC[0]}"
                 work() { echo >&"${COPROC[1]}"; read -r <&"${COPROC[0]}"; }
                 )" +
              script);
  }

  TempDir folder;
  Result last;
};

std::vector<JsonValue> rows_named(const JsonValue& result, std::string_view name) {
  std::vector<JsonValue> rows;
  for (const JsonValue& row : result["regions"].items()) {
    if (row["name"].text() == name) rows.push_back(row);
  }
  return rows;
}

std::string warning_of(const JsonValue& result, std::string_view code) {
  for (const JsonValue& warning : result["warnings"].items()) {
    if (warning["code"].text() == code) return warning["message"].text();
  }
  return {};
}

/// One round of regions_workload, with page-faults as the first event.
void expect_known_faults(const JsonValue& result, std::uint64_t rounds = 1) {
  const auto outer = rows_named(result, "outer");
  const auto inner = rows_named(result, inner_name);
  ASSERT_EQ(outer.size(), 1U);
  ASSERT_EQ(inner.size(), 1U);
  EXPECT_EQ(outer[0]["calls"].to_uint(), 10 * rounds);
  EXPECT_EQ(outer[0]["items"].to_uint(), 50 * rounds);
  EXPECT_FAULTS(outer[0]["counts"][0]["value"].to_double(), static_cast<double>(1000 * rounds));
  EXPECT_FAULTS(outer[0]["counts"][0]["per_item"].to_double(), 20);
  EXPECT_FAULTS(outer[0]["exclusive_counts"][0]["value"].to_double(), static_cast<double>(300 * rounds));
  EXPECT_FAULTS(inner[0]["counts"][0]["per_call"].to_double(), 70);
  EXPECT_TRUE(inner[0]["counts"][0]["per_item"].is_null());
}

TEST_F(Marked, StatGivesEachRegionInEveryFormat) {
  const JsonValue result = stat("-e page-faults,task-clock regions_workload");
  expect_known_faults(result);
  EXPECT_GT(result["counts"][0]["value"].to_uint(), 1000U);
  EXPECT_GT(result["empty_region"]["pair_ns"].to_double(), 0);
  EXPECT_EQ(result["regions"][0]["metrics"][0]["name"].text(), "CPUs utilized");
  EXPECT_TRUE(contains(sh("hodo stat --regions -e page-faults --format csv regions_workload").err,
                       R"("inner, ""quoted""",,calls,counted,10,)"));
  EXPECT_TRUE(contains(sh("hodo stat --regions -e page-faults regions_workload").err, "An empty region costs"));
}

TEST_F(Marked, ResultsSurviveAKill) {
  const JsonValue result = stat("-e page-faults regions_workload killed", 137);
  expect_known_faults(result);
  EXPECT_TRUE(contains(warning_of(result, "region-unclosed"), "'doomed'"));
}

TEST_F(Marked, AForkedChildHasRowsOfItsOwn) {
  const JsonValue result = stat("-e page-faults regions_workload family");
  expect_known_faults(result);
  EXPECT_NE(rows_named(result, "parent").at(0)["pid"].to_uint(), rows_named(result, "outer").at(0)["pid"].to_uint());
  EXPECT_EQ(warning_of(result, "region-unclosed"), "");
}

TEST_F(Marked, AWrapperMayCloseTheInheritedDescriptor) {
  expect_known_faults(
      stat(R"(-e page-faults bash -c 'IFS=: read -r _ fd _ <<<$HODO_REGIONS_ARENA; exec {fd}<&-; regions_workload')"));
}

TEST_F(Marked, AMillionEntriesMakeNoSystemCallAndNoAllocation) {
  HODO_NEED(no_sanitizer);
  HODO_NEED(seccomp);
  const JsonValue result = stat("-e page-faults,context-switches regions_workload million");
  EXPECT_EQ(rows_named(result, "hot").at(0)["calls"].to_uint(), 1'000'000U);
  EXPECT_EQ(rows_named(result, "by-name").at(0)["items"].to_uint(), 1'000'000U);
  EXPECT_EQ(sh("hodo stat --regions -e page-faults --always-read regions_workload million").status, 128 + SIGSYS);
}

TEST_F(Marked, ManyThreadsLeaveTheProgramItsDescriptors) {
  const JsonValue result = stat("-e task-clock,page-faults regions_workload threads 200", 0, "ulimit -Sn 128;");
  const auto rows = rows_named(result, "thread");
  EXPECT_EQ(rows.size(), 200U);
  for (const JsonValue& row : rows) EXPECT_EQ(row["counts"][0]["status"].text(), "counted");
}

TEST_F(Marked, SoftwareEventsAreCountedWithNoDescriptorToSpare) {
  const JsonValue result =
      stat("-e page-faults,task-clock --always-read bash -c 'ulimit -n 8; exec 4<&0 5<&0 6<&0 7<&0; regions_workload'");
  expect_known_faults(result);
  EXPECT_GT(rows_named(result, "outer").at(0)["counts"][1]["value"].to_uint(), 0U);
  EXPECT_NE(warning_of(result, "region-slow-markers"), "");
}

TEST_F(Marked, TextAndJsonGiveTheFarTail) {
  const JsonValue result = stat("-e page-faults regions_workload");
  const JsonValue time = rows_named(result, "outer").at(0)["distributions"][0];
  EXPECT_GE(time["p999"].to_uint().value(), time["p99"].to_uint().value());
  EXPECT_TRUE(contains(sh("hodo stat --regions -e page-faults regions_workload 2>&1").out, "p99.9"));
}

TEST_F(Marked, AProgramThatHasPassedNoMarkerIsNotToldToOptInAgain) {
  const Result result = sh(R"(coproc { HODO_REGIONS_CONTROL=1 exec sh -c 'echo; read -r _'; }; read -r <&"${COPROC[0]}"
                              hodo regions show -p $COPROC_PID; kill $COPROC_PID)");
  EXPECT_TRUE(contains(result.err, "passed no marker yet"));
}

TEST_F(Marked, TheProgramMayCloseOurDescriptorsOrMarkItsAllocator) {
  const JsonValue closed = stat("-e page-faults,task-clock regions_workload closes-descriptors");
  expect_known_faults(closed, 2);
  EXPECT_TRUE(contains(warning_of(closed, "partly-counted"), "'task-clock'"));
  const JsonValue allocator = stat("-e page-faults regions_workload marked-allocator");
  expect_known_faults(allocator);
  EXPECT_GE(rows_named(allocator, "allocate").at(0)["calls"].to_uint(), 1U) << "the library allocates too";
}

TEST_F(Marked, AProgramWithoutMarkersIsToldSo) {
  const JsonValue result = stat("-e page-faults regions_disabled");
  EXPECT_TRUE(result["regions"].is_array());
  EXPECT_TRUE(contains(warning_of(result, "no-regions"), "marker"));
  EXPECT_EQ(sh("hodo stat --regions -p 1").status, 2);
}

TEST_F(Marked, TheEnvironmentCanAskForResults) {
  EXPECT_EQ(sh("HODO_REGIONS_EVENTS=page-faults HODO_REGIONS_OUTPUT=own.json regions_workload family").status, 0);
  expect_known_faults(file("own.json"));
  EXPECT_TRUE(contains(sh("HODO_REGIONS=1 regions_workload").err, "outer"));
}

TEST_F(Marked, AMeasuringFailureNeverTakesTheProgramDown) {
  const Result quiet = sh("regions_workload; HODO_REGIONS=0 HODO_REGIONS_EVENTS=page-faults regions_workload; ls -A");
  EXPECT_EQ(quiet.out + quiet.err, "");
  for (const std::string trouble : {"HODO_REGIONS_EVENTS=no-such-event", "HODO_REGIONS_OUTPUT=/no/such/folder",
                                    "HODO_REGIONS=1 HODO_REGIONS_TURN=soon", "HODO_REGIONS_ARENA=1:2:3",
                                    "HODO_REGIONS_TRAIL=nonsense", "ulimit -f 1; HODO_REGIONS=1"}) {
    const Result result = sh(trouble + " regions_workload");
    EXPECT_EQ(result.status, 0) << trouble;
    EXPECT_TRUE(contains(result.err, "hodo: regions: ")) << trouble;
  }
}

TEST_F(Marked, ARunningProgramIsStartedShownStoppedAndCleared) {
  const Result result = with_server(R"(
      show() { hodo regions show -p $pid --format json -o $1.json; }
      work; show before
      hodo regions start -p $pid -e page-faults; work; show running
      hodo regions stop -p $pid; work; show stopped
      hodo regions start -p $pid -e page-faults; work; show appended
      hodo regions top -p $pid -n 1 -d 10ms
      hodo regions clear -p $pid; show cleared
      hodo regions start -p $pid -e page-faults --threads 1-9; work; show unselected
      hodo regions start -p $pid -e task-clock --timeout 20ms --wait; work; show expired)");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_NE(warning_of(file("before.json"), "no-regions"), "");
  expect_known_faults(file("running.json"));
  EXPECT_EQ(file("running.json")["still_measuring"].to_bool(), true);
  expect_known_faults(file("stopped.json"));
  EXPECT_TRUE(file("stopped.json")["still_measuring"].is_null());
  expect_known_faults(file("appended.json"), 2);
  EXPECT_TRUE(contains(result.out, "over the last"));
  for (const char* name : {"cleared.json", "unselected.json", "expired.json"})
    EXPECT_TRUE(file(name)["regions"].items().empty()) << name;
}

TEST_F(Marked, OnlyAProgramThatOptedInCanBeControlled) {
  const Result result = sh("hodo regions show -p $$; exit $?");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.err, "HODO_REGIONS_CONTROL=1"));
  EXPECT_EQ(sh("hodo regions show").status, 2);
  EXPECT_EQ(sh("hodo regions begin -p 1").status, 2);
}

TEST_F(Marked, ProgramsMarkedForLikwidRunUnchanged) {
  const JsonValue result = stat("-e page-faults,task-clock likwid_marked");
  EXPECT_EQ(last.out, "2 events, 50 calls, timed\n");
  const auto rows = rows_named(result, "touch");
  EXPECT_EQ(rows.size(), 4U);
  for (const JsonValue& row : rows) EXPECT_EQ(row["calls"].to_uint(), 50U);
  EXPECT_TRUE(rows_named(result, "warm-up").empty()) << "it was reset";
  EXPECT_TRUE(contains(read_file(folder / "markers.csv"), "touch"));
  EXPECT_EQ(sh("rm markers.csv; likwid_marked; ls markers.csv 2>/dev/null").out, "0 events, 0 calls, untimed\n");
}

TEST_F(Marked, ProgramsMarkedForPapiRunUnchanged) {
  const JsonValue result = stat("papi_marked", 0, "PAPI_EVENTS='perf::TASK-CLOCK, perf::PAGE-FAULTS=delta'");
  const auto rows = rows_named(result, "compute");
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0]["calls"].to_uint(), 10U);
  EXPECT_EQ(rows[0]["counts"][1]["event"].text(), "perf::PAGE-FAULTS");
  EXPECT_EQ(rows_named(result, "compute (read)").size(), 3U);
  EXPECT_EQ(sh("papi_marked && test ! -e papi_hl_output").status, 0);
  EXPECT_EQ(rows_named(sh("PAPI_EVENTS=perf::TASK-CLOCK papi_marked; cat papi_hl_output/rank_*.json").json(), "compute")
                .size(),
            3U);
}

TEST_F(Marked, TheExamplesRun) {
  const JsonValue pipeline = stat("--split-idle packet_pipeline 0.05 3");
  EXPECT_EQ(rows_named(pipeline, "route").size(), 3U);
  std::uint64_t sent = 0;
  for (const JsonValue& row : rows_named(pipeline, "transmit")) sent += row["items"].to_uint().value_or(0);
  EXPECT_EQ(last.out, fmt::format("forwarded {} packets\n", sent));

  std::uint64_t elements = 0;
  for (const JsonValue& row : rows_named(stat("openmp_triad", 0, "OMP_NUM_THREADS=2"), "triad"))
    elements += row["items"].to_uint().value_or(0);
  EXPECT_EQ(elements, 20U << 20);

  const Result live = sh(R"(coproc live_control 60; pid=$COPROC_PID; trap 'kill $pid' EXIT; read -r <&"${COPROC[0]}"
                            hodo regions start -p $pid
                            until hodo regions top -p $pid -n 1 -d 50ms | grep sort; do kill -0 $pid || exit 1; done)");
  EXPECT_EQ(live.status, 0) << live.err;
}

TEST_F(Marked, ReportSortsSamplesByRegion) {
  for (const std::string record :
       {"hodo record -q -e page-faults -c 1", "hodo record -q -z -e page-faults,minor-faults -c 1"}) {
    const Result result = sh(record + " regions_workload family && hodo report --sort region --format json");
    ASSERT_EQ(result.status, 0) << result.err;
    const JsonValue report = result.json();
    std::map<std::string, std::optional<double>, std::less<>> samples;
    for (const JsonValue& row : report["events"][0]["rows"].items())
      samples[row["region"].text()] = row["samples"].to_double();
    EXPECT_FAULTS(samples["outer"], 300);
    EXPECT_FAULTS(samples[std::string{inner_name}], 700);
    EXPECT_GT(samples["[none]"], 0);
  }
}

TEST_F(Marked, AWaitIsInTheRegionWhereItBegan) {
  for (const std::string events : {"", "-e page-faults,minor-faults"}) {
    const Result result =
        sh("hodo record -q --off-cpu " + events +
           " regions_workload nap && hodo report -e off-cpu --region nap --sort region --format json");
    ASSERT_EQ(result.status, 0) << result.err;
    const JsonValue report = result.json();
    ASSERT_EQ(report["events"][0]["rows"].items().size(), 1);
    EXPECT_EQ(report["events"][0]["rows"][0]["region"].text(), "nap");
    EXPECT_GE(report["events"][0]["period"].to_uint(), 45'000'000);
  }
}

TEST_F(Marked, TopShowsTheBusyFunctions) {
  const Result result =
      sh("packet_pipeline 60 1 & trap 'kill $!' EXIT; "
         "for _ in {1..20}; do hodo top -p $! -g -n 2 -d 200ms >top.txt && grep -q pipeline::encrypt top.txt && break; "
         "done; cat top.txt");
  EXPECT_TRUE(contains(result.out, "pipeline::encrypt")) << result.err;
  EXPECT_TRUE(contains(result.out, "Children"));
}

TEST_F(Marked, TopShowsLossAsItHappens) {
  // The command keeps hodo stopped while it overflows a buffer of one page.
  const Result result =
      sh("hodo top -e page-faults -c 1 -m 1 -d 100ms -- bash -c 'kill -STOP $PPID; regions_workload; "
         "kill -CONT $PPID; sleep 0.2; regions_workload; sleep 0.2'");
  EXPECT_TRUE(contains(result.out, "LOST ")) << result.err;
  EXPECT_TRUE(contains(result.err, "lost-samples"));
}

}  // namespace
}  // namespace hodo::test
