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

TEST(StoredFiles, CountsOfVersionOneOpenWhole) {
  const auto merged = test::run_hodo({"merge", "--format", "json", fixture("counts-1.json")}).json();
  EXPECT_EQ(merged["counts"][0]["value"].to_uint(), 688'529U);
  EXPECT_EQ(merged["counts"][1]["value"].to_uint(), 48U);
}

}  // namespace
}  // namespace hodo
