// Telling the processes of a build apart.
#include <map>

#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

class Build : public ::testing::Test {
 protected:
  /// make starts two compilers, which get the same id in turn, and a linker whose arguments were missed.
  void SetUp() override {
    RecordingBuilder builder;
    builder.metadata(
        "off_cpu=1\ncommand_line=1\t5\tmake -j2\n"
        "command_line=2\t150\t/usr/lib/gcc/12/cc1 -quiet -I ../include -DV=1.0 src/big.c -dumpbase big.c -o big.s\n"
        "command_line=2\t350\t/usr/lib/gcc/12/cc1 small.c\n");
    builder.comm(1, "make", 1).sample({.tid = 1, .time = 50, .period = 1});
    for (const auto& [pid, name, start, period] :
         {std::tuple{2U, "cc1", 100U, 900U}, {2U, "cc1", 300U, 70U}, {3U, "ld", 500U, 20U}}) {
      builder.task(PERF_RECORD_FORK, pid, 1, start).comm(pid, name, start + 10);
      builder.sample({.tid = pid, .time = start + 20, .period = period}).task(PERF_RECORD_EXIT, pid, 1, start + 90);
    }
    folder.write("perf.data", builder.file());
  }

  using Periods = std::map<std::string, std::uint64_t>;
  [[nodiscard]] Periods periods_by(const std::string& key) const {
    const auto report = shell("hodo report --format json --sort " + key, folder.path()).json();
    Periods periods;
    for (const auto& row : report["events"][0]["rows"].items())
      periods[row[key].text()] = row["period"].to_uint().value();
    return periods;
  }

  TempDir folder;
};

TEST_F(Build, IsSortedByStepAndByParent) {
  EXPECT_EQ(periods_by("step"), (Periods{{"cc1 big.c big.s", 900}, {"cc1 small.c", 70}, {"ld", 20}, {"make", 1}}));
  EXPECT_EQ(periods_by("parent"), (Periods{{"make", 990}, {"[unknown]", 1}}));
  EXPECT_EQ(periods_by("cmdline")["make -j2"], 1);
}

TEST_F(Build, ListsOnlyTheSelectedThreadsWithTheirParents) {
  const auto report = shell("hodo report --format json --comms cc1", folder.path()).json();

  ASSERT_EQ(report["threads"].items().size(), 2);
  for (const auto& thread : report["threads"].items()) {
    EXPECT_EQ(thread["ppid"].to_uint(), 1);
    EXPECT_TRUE(contains(thread["cmdline"].text(), thread["start_ns"].to_uint() == 100 ? "big.c" : "small.c"));
  }
}

TEST_F(Build, HasItsCommandLinesRecordedOnlyOnRequest) {
  const auto steps = [&](const std::string& flags) {
    return shell(
        "hodo record -e page-faults:u -c 1 " + flags + " -- sh -c 'sleep 0.61; :' && hodo report --sort step,parent",
        folder.path());
  };

  const auto named = steps("--command-lines").out;
  EXPECT_TRUE(contains(named, "  sleep 0.61  "));
  EXPECT_TRUE(contains(named, "  sh -c sleep 0.61; :\n"));
  EXPECT_TRUE(contains(steps("").err, "[no-command-lines]"));
}

}  // namespace
}  // namespace hodo::test
