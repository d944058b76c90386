// Regions over many threads, runs, ranks and namespaces.
#include <fmt/format.h>

#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

class RegionSums : public InFolder {
 protected:
  /// The faults that the recording has in this region.
  [[nodiscard]] double faults_in(std::string_view region) const {
    return number(fmt::format("hodo report --region '{}' --format json | jq .events[0].period", region));
  }
};

TEST_F(RegionSums, ARateIsOverWallClockTime) {
  folder_.write("RATE.txt", "SHORT x\nEVENTSET\nF page-faults\nMETRICS\nRate F/time\nSeconds time\n");
  const auto measure = [&](std::string_view mode, int rank) {
    sh(fmt::format("PMI_RANK={} hodo stat --regions -M ./RATE.txt -o {}.%r.json -- regions_workload {}", rank, mode,
                   mode));
  };
  // The region's wall-clock time, as a share of its threads' summed time.
  const auto overlap = [&](std::string_view files) {
    return number(
        fmt::format("hodo merge {} --format json | jq '.regions[0] | .metrics[1].value * 1e9 / .time_ns'", files));
  };
  measure("side-by-side", 0);
  measure("side-by-side", 1);
  measure("in-turn", 0);
  EXPECT_NEAR(overlap("side-by-side.0.json"), 0.55, 0.2);
  EXPECT_NEAR(overlap("side-by-side.*.json"), 0.3, 0.12);
  EXPECT_NEAR(overlap("in-turn.0.json"), 1, 0.001);
}

TEST_F(RegionSums, RepeatsAreRunsAndNotThreads) {
  const auto text = sh("hodo stat --regions -r 3 -e page-faults -- regions_workload").err;
  EXPECT_TRUE(contains(text, "mean of 3 runs"));
  EXPECT_FALSE(contains(text, "3 threads"));

  sh(R"(for runs in 2 5; do hodo stat --regions -r $runs -e page-faults -o $runs.json -- regions_workload; done
        hodo stat --regions -r 2 -e page-faults -o twice.json -- sh -c 'regions_workload; regions_workload'
        jq 'del(.regions[].run, .regions[].first_ns)' 5.json >first-release.json)");
  const auto change = [&](std::string_view files) {
    return number(fmt::format(
        R"(hodo diff --format json {} | jq '.rows[] | select(.name == "outer" and .event == "page-faults") | .change_percent')",
        files));
  };
  EXPECT_NEAR(change("2.json 5.json"), 0, 1);
  EXPECT_NEAR(change("2.json first-release.json"), 0, 1);
  EXPECT_NEAR(change("5.json twice.json"), 100, 2);
}

TEST_F(RegionSums, SamplesKeepTheirRegionsInOtherNamespaces) {
  HODO_NEED(pid_and_time_namespaces);
  HODO_NEED_PROGRAM("unshare");
  for (const char* flags : {"-pf", "-T --monotonic 1000", "-pf -T --monotonic -5"}) {
    const auto recorded = sh(fmt::format(
        "ASAN_OPTIONS=detect_leaks=0 hodo record -e page-faults:u -c 1 -- unshare {} regions_workload", flags));
    EXPECT_NEAR(faults_in(R"(inner, "quoted")"), 700, 50) << flags;
    EXPECT_NEAR(faults_in(R"(inner, "quoted",outer)"), 1000, 70) << flags;
    EXPECT_FALSE(contains(recorded.err, "region-"));
  }
}

TEST_F(RegionSums, EndedThreadsPassTheirRingsOn) {
  const auto recorded = sh("hodo record -e page-faults:u -c 1 -m 8M -- regions_workload requests 17000");
  EXPECT_FALSE(contains(recorded.err, "region-"));
  EXPECT_GE(faults_in("even"), 3 * 170);
}

}  // namespace
}  // namespace hodo::test
