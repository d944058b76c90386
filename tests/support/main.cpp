#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

/// Writes the lines that scripts/check-skips reads. GoogleTest's brief output gives a skip's reason but not its name.
class SkipPrinter : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    std::string reason;
    for (int part = 0; part < result.total_part_count() && reason.empty(); ++part) {
      if (result.GetTestPartResult(part).skipped()) reason = result.GetTestPartResult(part).message();
    }
    print(test, reason);
  }
  void OnTestDisabled(const testing::TestInfo& test) override { print(test, "it is disabled"); }

  static void print(const testing::TestInfo& test, const std::string& reason) {
    std::printf("\nSKIPPED %s.%s: %s\n", test.test_suite_name(), test.name(), reason.c_str());
    std::fflush(stdout);
  }
};

}  // namespace

int main(int argc, char** argv) {
  // No test may find files that an earlier one has kept.
  ::setenv("HODO_CACHE_MIB", "0", 1);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new SkipPrinter);
  return RUN_ALL_TESTS();
}
