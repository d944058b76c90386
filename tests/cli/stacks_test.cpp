#include <filesystem>
#include <map>

#include "base/text/text.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

/// The function names of each sample in `script -F ip,sym` text, innermost first, joined by spaces.
std::vector<std::string> stacks_in(std::string_view text) {
  std::vector<std::string> stacks(1);
  for (const auto line : split_lines(text)) {
    const auto words = split(line, " \t");
    if (words.size() >= 2) stacks.back() += std::string{words[1]} + " ";
    if (words.empty() && !stacks.back().empty()) stacks.emplace_back();
  }
  stacks.pop_back();
  return stacks;
}

class Stacks : public ::testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }
  void record(const std::string& flags, const std::string& mode) {
    const auto result =
        test::shell("hodo record -e cpu-clock -c 1000000 " + flags + " -- deep_stacks " + mode, folder.path());
    ASSERT_EQ(result.status, 0) << result.err;
  }
  [[nodiscard]] std::vector<std::string> script(const std::string& command) const {
    return stacks_in(test::shell(command + " -F ip,sym", folder.path()).out);
  }
  /// Of the stacks that have `part`, all have `whole`; and there are many.
  static void expect_stacks(const std::vector<std::string>& stacks, std::string_view part, std::string_view whole) {
    int found = 0;
    for (const auto& stack : stacks) {
      if (stack.find(part) == std::string::npos) continue;
      ++found;
      ASSERT_TRUE(test::contains(stack, whole));
    }
    EXPECT_GT(found, 20);
  }
  [[nodiscard]] JsonValue json(const std::string& command) const {
    return test::shell(command + " --format json", folder.path()).json();
  }

  test::TempDir folder;
};

constexpr std::string_view plain_stack = "burn descend descend descend descend main ";

TEST_F(Stacks, AreWholeWithoutFramePointersAndHaveInlinedFrames) {
  record("--call-graph dwarf", "plain");
  const auto stacks = script("hodo script");
  expect_stacks(stacks, "burn ", plain_stack);
  expect_stacks(stacks, "burn ", " _start ");
  expect_stacks(stacks, "inlined_step", " burn descend");
}

TEST_F(Stacks, AgreeWithPerfsUpToMain) {
  HODO_NEED_PROGRAM("perf");
  record("--call-graph dwarf", "plain");
  const auto in_our_code = [](const std::vector<std::string>& stacks) {
    std::map<std::string, int> counts;
    for (const auto& stack : stacks) {
      if (stack.starts_with("burn ")) ++counts[stack.substr(0, stack.find("main "))];
    }
    return counts;
  };
  const auto ours = in_our_code(script("hodo script --no-inline"));
  ASSERT_FALSE(ours.empty());
  for (const auto& perf : test::reference_perfs())
    EXPECT_EQ(in_our_code(script(perf + " script --no-inline")), ours) << perf;
}

TEST_F(Stacks, InTheLoaderStartAtItsEntryAndNotAtTheLabelAfterIt) {
  const auto folded = test::shell(
      "hodo record -e page-faults:u -c 1 -m 8M --call-graph dwarf true && hodo export --to folded", folder.path());
  EXPECT_EQ(folded.status, 0) << folded.err;
  EXPECT_FALSE(test::contains(folded.out, "_dl_start_user;_dl_start"));
}

TEST_F(Stacks, LeaveTheEntriesOfTheStartFilesWithoutGuessing) {
  HODO_NEED(breakpoints);
  HODO_NEED_PROGRAM("cc");
  folder.write("empty.c", "int main(void) { return 0; }");
  ASSERT_EQ(test::shell("cc -no-pie empty.c -o empty", folder.path()).status, 0);
  for (const std::string function : {"_init", "_fini", "frame_dummy", "__do_global_dtors_aux"}) {
    const auto recorded = test::shell("address=$(nm empty | awk '$3 == \"" + function +
                                          "\" {print $1}')\n"
                                          "hodo record -e mem:0x$address:x --call-graph dwarf ./empty",
                                      folder.path());
    const auto stacks = script("hodo script --no-inline");
    ASSERT_EQ(stacks.size(), 1U) << function << recorded.err;
    EXPECT_TRUE(stacks[0].starts_with(function + " ") && stacks[0].ends_with(" _start ")) << stacks[0];
    EXPECT_FALSE(test::contains(test::shell("hodo check", folder.path()).out, "inferred-frames")) << function;
  }
}

TEST_F(Stacks, CrossSignalFrames) {
  record("--call-graph dwarf,32768", "signal");
  const auto stacks = script("hodo script --no-inline");
  expect_stacks(stacks, "burn ", "descend descend handler ");
  expect_stacks(stacks, "burn ", "raise main ");
}

TEST_F(Stacks, LeaveTheVdsoAndThePlt) {
  record("--call-graph dwarf", "clock");
  expect_stacks(script("hodo script --no-inline"), "clock_gettime", "read_clock main ");
}

TEST_F(Stacks, DeeperThanTheCopyKeepTheirWeightUnderAMarkedRoot) {
  for (const std::string method : {"", "--unwind"}) {
    record("--call-graph dwarf,2048 " + method, "deep");
    const auto check = json("hodo check");
    EXPECT_GT(check["stacks"]["copy_too_short"].to_double(), 0.8 * check["samples"].to_double().value());
    const auto report = test::shell("hodo export --to folded", folder.path());
    EXPECT_TRUE(test::contains(report.out, "[truncated: stack copy too short];descend;"));
    EXPECT_TRUE(test::contains(report.err, "--call-graph dwarf,65528"));
  }
}

TEST_F(Stacks, UnwoundWhileRecordingAreTheSameInATwentiethOfTheSpace) {
  record("--call-graph dwarf", "plain");
  const auto bytes_a_sample = [&] {
    return static_cast<double>(std::filesystem::file_size(folder / "perf.data")) /
           json("hodo check")["samples"].to_double().value();
  };
  const double copied = bytes_a_sample();
  record("--unwind", "plain");
  EXPECT_LT(bytes_a_sample(), copied / 20);
  expect_stacks(script("hodo script"), "burn ", " _start ");
  expect_stacks(script("hodo script"), "inlined_step", plain_stack);
  for (const auto& perf : test::reference_perfs())
    expect_stacks(script(perf + " script --no-inline"), "burn ", plain_stack);
}

TEST_F(Stacks, UnwoundWhileRecordingSpendNoWordOnSayingThatTheyAreTheUsers) {
  const auto marks_with = [&](const std::string& method) {
    const auto marks =
        test::shell("hodo record -e cpu-clock:u " + method +
                        " -- deep_stacks plain && od -A n -v -t x8 -w8 perf.data | grep -c fffffffffffffe00",
                    folder.path());
    return std::stoi(marks.out);
  };
  EXPECT_GT(marks_with("-g"), 20);
  EXPECT_EQ(marks_with("--unwind"), 0);
  expect_stacks(script("hodo script"), "burn ", " _start ");
  for (const auto& perf : test::reference_perfs()) {
    const auto callers =
        test::shell(perf + " report --stdio --no-inline --no-children -s sym -g folded,0,caller", folder.path());
    EXPECT_TRUE(test::contains(callers.out, "main;descend;descend;descend;descend;burn")) << perf << callers.err;
  }
}

TEST_F(Stacks, UnwoundWhileRecordingRememberWhichFramesWereGuessed) {
  HODO_NEED_PROGRAM("cc");
  folder.write("bare.c", "volatile long n; void spin(void) { while (++n < 100000000); } int main(void) { spin(); }");
  const auto recorded = test::shell(
      "cc -O0 -fno-asynchronous-unwind-tables -fno-unwind-tables bare.c -o bare && "
      "hodo record -e cpu-clock:u --unwind ./bare",
      folder.path());
  EXPECT_TRUE(test::contains(recorded.err, "[inferred-frames]"));
  for (const auto& perf : test::reference_perfs()) {
    const auto stacks = script(perf + " script --no-inline");
    expect_stacks(stacks, "spin main ", " _start ");
    EXPECT_EQ(std::ranges::count_if(stacks, [](const auto& stack) { return stack.ends_with(" _start [unknown] "); }), 0)
        << perf;
  }
}

TEST_F(Stacks, WorkAndSleepAddUpToTheWallClock) {
  record("--off-cpu --call-graph dwarf", "wait");
  const auto report = json("hodo report --sort symbol");
  const auto& thread = report["threads"][0];
  const auto milliseconds = [&](const char* key) { return thread[key].to_double().value() / 1e6; };
  EXPECT_EQ(thread["comm"].text(), "deep_stacks");
  // A busy machine preempts the thread and wakes it late, and a busy host steals from it; all that only adds.
  EXPECT_GE(milliseconds("on_cpu_ns"), 180);
  EXPECT_GE(milliseconds("off_cpu_ns") - milliseconds("preempted_ns"), 790);
  EXPECT_LT(milliseconds("on_cpu_ns"), milliseconds("off_cpu_ns"));
  EXPECT_DOUBLE_EQ(milliseconds("on_cpu_ns") + milliseconds("off_cpu_ns"), milliseconds("wall_ns"));

  const auto& waits = report["events"].items().back();
  EXPECT_EQ(waits["name"].text(), "off-cpu");
  EXPECT_EQ(waits["rows"][0]["percent_error"].to_double(), 0) << "every wait is recorded";
  EXPECT_EQ(waits["period"].to_uint(), thread["off_cpu_ns"].to_uint());
  HODO_NEED(kernel_events);
  double dozing_ns = 0;
  for (const auto& row : waits["rows"].items()) {
    if (row["symbol"].text() == "doze") dozing_ns = row["children_period"].to_double().value();
  }
  EXPECT_GE(dozing_ns, 790e6);
}

}  // namespace
}  // namespace hodo
