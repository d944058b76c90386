// Files that a release wrote. Never regenerate them: add new ones when a format gets a new version.
#include "support/support.hpp"

namespace hodo {
namespace {

std::string fixture(const std::string& name) { return test::source_path("tests/fixtures/" + name); }

TEST(StoredFiles, RecordingsOfVersionOneOpenWhole) {
  for (const auto& [name, samples, period] : {std::tuple{"recording-1.data", 10U, 40'000'000U},
                                              {"recording-1-piped-zstd.data", 10U, 40'000'000U},
                                              {"recording-1-unwound.data", 26U, 40'000'016U}}) {
    const auto check = test::run_hodo({"check", "--format", "json", "-i", fixture(name)}).json();
    EXPECT_EQ(check["complete"].to_bool(), true) << name;
    EXPECT_EQ(check["samples"].to_uint(), samples) << name;
    EXPECT_EQ(check["total_period"].to_uint(), period) << name;
  }
  const auto report = test::run_hodo({"report", "--format", "json", "-i", fixture("recording-1-unwound.data")}).json();
  EXPECT_EQ(report["threads"][0]["comm"].text(), "sh");
}

TEST(StoredFiles, ARecordingOfVersionOneKeepsItsRegionsAndCompanions) {
  const auto report =
      test::run_hodo({"report", "--sort", "region", "--format", "json", "-i", fixture("recording-1-programmed.data")})
          .json();
  const auto& row = report["events"][0]["rows"][0];
  EXPECT_EQ(row["region"].text(), "touch");
  EXPECT_EQ(row["period"].to_uint(), 197U);
  EXPECT_EQ(row["companions"]["task-clock"].to_uint(), 892'912U);
}

TEST(StoredFiles, AnArchiveOfVersionOneGivesNamesAndLines) {
  const auto report =
      test::run_hodo({"report", "--sort", "symbol,srcline", "--format", "json", "-i", fixture("archive-1.hodo")})
          .json();
  const auto& row = report["events"][0]["rows"][0];
  EXPECT_EQ(row["symbol"].text(), "spin");
  EXPECT_EQ(row["srcline"].text(), "spin.c:3");
  EXPECT_EQ(row["period"].to_uint(), 12'000'000U);
}

TEST(StoredFiles, RegionsAndMergedCountsOfVersionOneOpenWhole) {
  const auto merged = test::run_hodo({"merge", "--format", "json", fixture("regions-1.json")}).json();
  const auto& region = merged["regions"][0];
  EXPECT_EQ(region["name"].text(), "touch");
  EXPECT_EQ(region["calls"].to_uint(), 4U);
  EXPECT_EQ(region["counts"][0]["value"].to_uint(), 200U);
  const auto exported = test::run_hodo({"export", "--to", "openmetrics", "-i", fixture("merged-1.json")});
  EXPECT_TRUE(test::contains(exported.out, R"(event="page-faults",over="ranks",statistic="max"} 4)"));
}

TEST(StoredFiles, CountsOfVersionOneOpenWhole) {
  const auto merged = test::run_hodo({"merge", "--format", "json", fixture("counts-1.json")}).json();
  EXPECT_EQ(merged["counts"][0]["value"].to_uint(), 688'529U);
  EXPECT_EQ(merged["counts"][1]["value"].to_uint(), 48U);
}

}  // namespace
}  // namespace hodo
