#include <fmt/core.h>

#include "base/io/files.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

/// Page faults are exact, so nothing here depends on timing. PADDING moves every function.
constexpr std::string_view faulting_program = R"(
#include <sys/mman.h>
#define TOUCH(pages) { volatile char* p = mmap(0, pages * 4096L, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
  madvise((void*)p, pages * 4096L, MADV_NOHUGEPAGE); for (long i = 0; i < pages; ++i) p[i * 4096] = 1; }
void padding(void) { __asm__(".skip " PADDING); }
void steady(void) TOUCH(500)
void growing(void) TOUCH(PAGES)
int main(void) { steady(); growing(); }
)";

class DiffEndToEnd : public ::testing::Test {
 protected:
  void SetUp() override {
    HODO_NEED(events);
    HODO_NEED_PROGRAM("cc");
    folder_.write("program.c", faulting_program);
    const auto made = in_folder(R"(set -e
      cc -DPAGES=500 -DPADDING='"16"' program.c -o old
      cc -DPAGES=600 -DPADDING='"9000"' program.c -o new
      for side in old new; do hodo record -g -e page-faults:u -c 1 -o $side.data -- ./$side; done)");
    ASSERT_EQ(made.status, 0) << made.err;
  }

  [[nodiscard]] Result in_folder(const std::string& script) const { return shell(script, folder_.path()); }

  TempDir folder_;
};

TEST_F(DiffEndToEnd, MatchesFunctionsAcrossARebuildAndGatesOnTheOneThatGrew) {
  const auto result = in_folder("hodo diff --format json --fail-above 10 --flamegraph d.svg old.data new.data");
  EXPECT_EQ(result.status, 3);
  EXPECT_TRUE(contains(result.err, "growing"));
  const auto json = result.json();
  const auto& row = json["rows"][0];
  EXPECT_EQ(std::tuple(row["name"].text(), row["old"].to_uint(), row["new"].to_uint(), row["change"].to_uint()),
            std::tuple("growing", 500U, 600U, 100U));
  EXPECT_EQ(row["change_percent"].to_double(), 20);
  EXPECT_EQ(json["rows"][1]["fails_gate"].to_bool(), false);
  EXPECT_TRUE(contains(read_file(folder_ / "d.svg"), "600 (+20.0%)"));
  EXPECT_EQ(in_folder("hodo diff --fail-above 25% old.data new.data").status, 0);
  EXPECT_EQ(in_folder("hodo diff --fail-above 10 new.data old.data").status, 0);

  const auto itself = in_folder("hodo diff --format json --fail-above 0 new.data new.data");
  EXPECT_EQ(itself.status, 0);
  const auto unchanged = itself.json();
  EXPECT_GE(unchanged["rows"].items().size(), 2U);
  for (const auto& same : unchanged["rows"].items()) EXPECT_EQ(same["change"].to_uint(), 0U);
}

TEST_F(DiffEndToEnd, AGateDoesNotPassARunThatCrashed) {
  const auto crashed = in_folder(R"(hodo record -e page-faults:u -c 1 -o crash.data -- sh -c 'kill -KILL $$'
                                    hodo diff --fail-above 1000 --min-share 100 --format json old.data crash.data)");
  EXPECT_EQ(crashed.status, 3);
  EXPECT_TRUE(contains(crashed.err, "cannot be judged: crash.data: the command ended with status 137"));
  EXPECT_EQ(crashed.json()["gate"]["cannot_judge"].text(), "diff-failed-run");
  EXPECT_EQ(in_folder("hodo diff old.data crash.data").status, 0);
  EXPECT_EQ(in_folder("hodo stat -e page-faults -o no.json false; hodo diff --fail-above 5 no.json no.json").status, 0);
}

TEST_F(DiffEndToEnd, AGateDoesNotPassARebuildInPlaceUnlessTheRunWasArchived) {
  const auto blind = in_folder(R"(cp old app; hodo record --archive -e page-faults:u -c 1 -o 1.data -- ./app
      rm app; cp new app; hodo record -e page-faults:u -c 1 -o 2.data -- ./app; hodo diff --fail-above 50 1.data 2.data)");
  EXPECT_EQ(blind.status, 3);
  EXPECT_TRUE(contains(blind.err, "cannot be judged: app has no symbols"));
  EXPECT_EQ(in_folder("hodo diff --fail-above 50 1.data.archive 2.data").status, 0);
  EXPECT_TRUE(contains(in_folder("hodo diff --fail-above 15 1.data.archive 2.data").err, "15%: growing"));
}

TEST_F(DiffEndToEnd, ComparesTheTimeSpentWaiting) {
  const auto json = in_folder(R"(hodo record --off-cpu -e page-faults:u -c 1 -o wait.data -- sleep 0.1
                                 hodo diff -e off-cpu --format json wait.data wait.data)")
                        .json();
  EXPECT_EQ(json["rows"][0]["name"].text(), "[waiting]");
  EXPECT_GE(json["totals"][0]["new"].to_uint(), 50'000'000U);
}

TEST_F(DiffEndToEnd, SidesAreFoldersOrStandAroundVs) {
  const auto json = in_folder(R"(mkdir runs; for name in 1 2 2.old .hidden 3.99.part; do cp old.data runs/$name; done
                                 hodo diff -o result.json runs vs new.data old.data new.data; cat result.json)")
                        .json();
  EXPECT_EQ(json["old"]["runs"].to_uint(), 2U);
  EXPECT_EQ(json["old"]["files"][1].text(), "runs/2");
  EXPECT_EQ(json["new"]["runs"].to_uint(), 3U);
  EXPECT_TRUE(contains(in_folder("hodo diff a b c").err, "vs"));
}

TEST_F(DiffEndToEnd, WhatStatPrintedIsRefusedWithHowToSaveIt) {
  ASSERT_EQ(in_folder("hodo stat -e page-faults -o counts.txt true").status, 0);
  for (const std::string command : {"diff counts.txt", "merge", "export --to html -i"}) {
    EXPECT_TRUE(contains(in_folder("hodo " + command + " counts.txt").err, "--format json")) << command;
  }
}

TEST_F(DiffEndToEnd, ComparesSavedCountsAndRefusesWhatIsUnlike) {
  const auto counts =
      in_folder(R"(for side in old new; do hodo stat -r 3 -e page-faults --format json -o $side.json -- ./$side; done
                                   hodo diff --fail-above 5 -e page-faults old.json new.json)");
  EXPECT_EQ(counts.status, 3) << counts.out << counts.err;
  EXPECT_TRUE(contains(counts.out, "(3 runs)"));
  const std::pair<std::string_view, int> refusals[] = {{"old.json new.data", 1},
                                                       {"old.data absent.data", 1},
                                                       {"-e cycles old.data new.data", 1},
                                                       {"--comms nobody old.data new.data", 1},
                                                       {"--fail-above many old.data new.data", 2},
                                                       {"old.data", 2}};
  for (const auto& [words, status] : refusals)
    EXPECT_EQ(in_folder(fmt::format("hodo diff {}", words)).status, status) << words;
}

}  // namespace
}  // namespace hodo::test
