// Records through a simulated driver (programs/simulated_pt_driver.cpp), and has perf and hodo decode the file.

#include "base/io/files.hpp"
#include "recorder/recording_fixture.hpp"

namespace hodo::recorder {
namespace {

using namespace std::string_literals;

class IntelPtRecording : public test::WithRecording {
 protected:
  static constexpr std::size_t period_size = 256;
  static constexpr std::size_t period_count = 96;

  void SetUp() override {
    HODO_NEED(x86_64);
    WithRecording::SetUp();
    HODO_NEED(cpu_zero);
    for (const auto& [name, content] : std::map<std::string, std::string>{{"type", "4242"},
                                                                          {"nr_addr_filters", "2"},
                                                                          {"max_nonturbo_ratio", "24"},
                                                                          {"tsc_art_ratio", "200:2"},
                                                                          {"format/pt", "config:0"},
                                                                          {"format/cyc", "config:1"},
                                                                          {"format/mtc", "config:9"},
                                                                          {"format/tsc", "config:10"},
                                                                          {"format/noretcomp", "config:11"},
                                                                          {"format/ptw", "config:12"},
                                                                          {"format/branch", "config:13"},
                                                                          {"format/mtc_period", "config:14-17"},
                                                                          {"format/psb_period", "config:24-27"},
                                                                          {"caps/mtc", "1"},
                                                                          {"caps/mtc_periods", "249"},
                                                                          {"caps/psb_cyc", "1"},
                                                                          {"caps/psb_periods", "3f"},
                                                                          {"caps/ptwrite", "0"}}) {
      folder_.write("sys/bus/event_source/devices/intel_pt/" + name, content + "\n");
    }
    std::string trace;
    for (std::size_t period = 0; period < period_count; ++period) trace += trace_period(period);
    folder_.write("trace.pt", trace);
  }

  /// A PSB+, a trace begin, `period` + 1 times six turns of the loop, one last turn, and its system call.
  static std::string trace_period(std::size_t period) {
    std::string bytes;
    for (int i = 0; i < 8; ++i) bytes += "\x02\x82";
    bytes += "\x02\x23\x99\x01\x71\0\0\0\x10\0\0"s + std::string(period + 1, '\xfe') + "\x04\x01";
    bytes.resize(period_size);
    return bytes;
  }

  static std::uint64_t branches_in_periods(std::size_t first, std::size_t end) {
    std::uint64_t branches = 0;
    for (std::size_t period = first; period < end; ++period) branches += 6 * (period + 1);
    return branches;
  }

  /// The workload runs `script` on the CPU that gets the trace, is switched in there, and becomes the program that
  /// holds the traced code.
  test::Result record(const std::string& flags, const std::string& script = "") const {
    return sh(fmt::format(R"(export -f await; export PERF_BUILDID_DIR=$PWD/cache ASAN_OPTIONS=verify_asan_link_order=0
                             HODO_SYSFS=$PWD/sys LD_PRELOAD={} hodo record {} -- taskset -c 0 bash -c '{}
                             sleep 0.01; exec traced_loop')",
                          test::built_program("libsimulated_pt_driver.so"), flags, script));
  }

  void expect_branches(std::uint64_t expected) const {
    for (const auto& perf : test::reference_perfs()) {
      const auto decoded = sh(perf +
                              " script -i perf.data --itrace=be -F ip,flags | "
                              "awk '/jcc/ {taken++} /error/ {errors++} END {print taken + 0, errors + 0}'");
      EXPECT_EQ(decoded.out, fmt::format("{} 0\n", expected)) << perf << decoded.err;
    }
    expect_hodo_finds(expected, "-i perf.data");
  }

  void expect_hodo_finds(std::uint64_t expected, const std::string& input) const {
    const auto totals = sh("hodo trace --format json " + input);
    ASSERT_EQ(totals.status, 0) << totals.err;
    EXPECT_EQ(totals.json()["taken_branches"].to_uint(), expected);
    EXPECT_EQ(totals.json()["errors"].to_uint(), 0U);
  }
};

TEST_F(IntelPtRecording, AFullTraceSurvivesManyTurnsOfASmallRing) {
  const auto result = record("-e intel_pt/tsc=0/u -m,8K", "await fed-all");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_TRUE(test::contains(result.err, "24.0 KiB of trace"));
  expect_branches(branches_in_periods(0, period_count));
}

TEST_F(IntelPtRecording, WritesAPipeAndACompressedFileToo) {
  ASSERT_EQ(record("-e intel_pt/tsc=0/u -o - >piped.data").status, 0);
  expect_hodo_finds(branches_in_periods(0, period_count),
                    "-i - <piped.data");  // perf 6.1 cannot read trace from a pipe.
  ASSERT_EQ(record("-e intel_pt/tsc=0/u -z").status, 0);
  expect_branches(branches_in_periods(0, period_count));
}

TEST_F(IntelPtRecording, WithNoSignalThereIsOneSnapshotAtExitFromTheOldestWholePeriod) {
  folder_.write("step", std::to_string(50 * period_size - 20));
  const auto result = record("-e intel_pt/tsc=0/u -S8K");
  EXPECT_TRUE(test::contains(result.err, "snapshot 1 holds"));
  expect_branches(branches_in_periods(18, 50));
}

TEST_F(IntelPtRecording, OverlappingSnapshotsYieldEachBranchOnceAndExitAddsOneOnlyIfAsked) {
  folder_.write("step", std::to_string(20 * period_size));
  const std::string two_signals = "kill -USR2 $PPID; await fed-1; kill -USR2 $PPID; await fed-2";
  EXPECT_FALSE(test::contains(record("-e intel_pt/tsc=0/u --snapshot=8K", two_signals).err, "snapshot 3"));
  expect_branches(branches_in_periods(0, 40));
  sh("rm fed-*");
  record("-e intel_pt/tsc=0/u -Se8K", two_signals);
  expect_branches(branches_in_periods(0, 60));
}

TEST_F(IntelPtRecording, TakesPerfsDefaultsAndSavesTheVdso) {
  ASSERT_EQ(record("-e intel_pt//u").status, 0);
  EXPECT_EQ(read_file(folder_ / "config"), "300e601");
  EXPECT_EQ(sh("head -c4 cache/.build-id/*/*/vdso").out, "\177ELF");
  ASSERT_EQ(record("-e intel_pt/cyc,mtc_period=6,branch=0/u").status, 0);
  EXPECT_EQ(read_file(folder_ / "config"), "3018603");
}

TEST_F(IntelPtRecording, GivesTheKernelAFilterInNumbers) {
  const auto result = record(R"sh(-e intel_pt//u --filter "filter traced_loop @ $(command -v traced_loop)")sh");
  ASSERT_EQ(result.status, 0) << result.err;
  const auto offset = sh("objdump -h $(command -v traced_loop) | awk '$2 == \".traced\" {printf \"%s\", $6}'").out;
  EXPECT_EQ(read_file(folder_ / "filter"), fmt::format("filter {:#x}/0x5@{}", std::stoul(offset, nullptr, 16),
                                                       sh("realpath $(command -v traced_loop) | tr -d '\\n'").out));
}

TEST_F(IntelPtRecording, SaysWhatTheMachineLacks) {
  EXPECT_TRUE(test::contains(record("-e intel_pt/ptw/u").err, "has no 'ptw'"));
  EXPECT_TRUE(test::contains(record("-e intel_pt/mtc_period=4/u").err, "use one of 0, 3, 6, 9"));
  EXPECT_TRUE(
      test::contains(record("-e intel_pt//u --filter 'stop 1/1,stop 2/1,stop 3/1'").err, "this processor has 2"));
  EXPECT_EQ(record("-e cpu-clock -S").status, 2);
  const auto absent = sh("mkdir bare; HODO_SYSFS=$PWD/bare hodo record -e intel_pt//u -- true");
  EXPECT_EQ(absent.status, 1);
  EXPECT_TRUE(test::contains(absent.err, "no Intel Processor Trace"));
}

}  // namespace
}  // namespace hodo::recorder
