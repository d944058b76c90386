#include "support/support.hpp"

namespace hodo::test {
namespace {

TEST(List, ShowsIntelsEncodingsForANamedCpu) {
  HODO_NEED_CORPUS();
  const auto result = run_hodo({"list", "--cpuid", "GenuineIntel-6-55-4", "--event-path", corpus_path("intel-perfmon"),
                                "--format", "json", "cycle_activity:stalls_total"});
  const auto json = result.json();
  ASSERT_EQ(json["events"].items().size(), 1U);
  EXPECT_EQ(json["events"][0]["name"].text(), "CYCLE_ACTIVITY.STALLS_TOTAL");
  EXPECT_EQ(json["events"][0]["config"].text(), "0x40004a3");
  EXPECT_EQ(json["events"][0]["config1"].text(), "0x0");
  EXPECT_EQ(result.err, "");
}

TEST(List, WorksOnAnInventedCpuWithOneNotice) {
  const auto result = run_hodo({"list", "--cpuid", "Invented-99-AB-1", "--format", "json"});
  const auto json = result.json();
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.out, "\"instructions\""));
  ASSERT_EQ(json["warnings"].items().size(), 1U);
  EXPECT_EQ(json["warnings"][0]["code"].text(), "model-tables-missing");
}

TEST(List, SearchesNamesThenDescriptionsThenSuggests) {
  EXPECT_TRUE(contains(run_hodo({"list", "sw", "*-faults"}).out, "major-faults"));
  EXPECT_TRUE(contains(run_hodo({"list", "sw", "waited for storage"}).out, "major-faults"));
  EXPECT_TRUE(contains(run_hodo({"list", "sw", "mayor-faults"}).err, "did you mean 'major-faults'"));
  EXPECT_TRUE(contains(run_hodo({"list", "metrics", "utilized", "--format", "csv"}).out, "metric,CPUs utilized,os,"));
}

TEST(List, ExplainsGroupsFromTheUsersFolder) {
  const TempDir folder;
  folder.write("mine.txt", "SHORT My own\nEVENTSET\nA cs\nMETRICS\nTwice 2*A\nLONG\nThe reason why.\n");
  EXPECT_TRUE(contains(shell("HODO_GROUP_PATH=. hodo list groups", folder.path()).out, "My own"));
  EXPECT_TRUE(contains(shell("HODO_GROUP_PATH=. hodo list -M MINE", folder.path()).out, "The reason why."));
}

TEST(List, RefusesABadCpuIdOrEventPath) {
  EXPECT_EQ(run_hodo({"list", "--cpuid", "skylake"}).status, 2);
  const auto result = run_hodo({"list", "--event-path", "/nonexistent"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.err, "mapfile.csv"));
}

}  // namespace
}  // namespace hodo::test
