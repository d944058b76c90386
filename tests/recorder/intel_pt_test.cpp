// Records through a simulated driver (programs/simulated_pt_driver.cpp), and has perf and hodo decode the file.

#include <elf.h>

#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"
#include "perfdata/recording.hpp"
#include "recorder/aux_capture.hpp"
#include "recorder/aux_regions.hpp"
#include "recorder/recording_fixture.hpp"
#include "replay/history/call_log.hpp"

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
  static std::string trace_period(std::size_t period, std::uint64_t loop = 0x1000'0000) {
    std::string bytes;
    for (int i = 0; i < 8; ++i) bytes += "\x02\x82";
    bytes += "\x02\x23\x99\x01\x71"s + std::string{as_text(bytes_of(loop)).substr(0, 6)} +
             std::string(period + 1, '\xfe') + "\x04\x01";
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

/// A core file whose only memory is one page, with the traced loop at its start.
std::string core_with_loop_at(std::uint64_t address) {
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_CORE,
                          .e_machine = EM_X86_64,
                          .e_version = EV_CURRENT,
                          .e_phoff = sizeof(Elf64_Ehdr),
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1};
  const Elf64_Phdr page{PT_LOAD, PF_R | PF_X, 4096, address, 0, 4096, 4096, 4096};
  std::string core = std::string{as_text(bytes_of(header))} + std::string{as_text(bytes_of(page))};
  core.resize(4096);
  core += "\x90\x75\xfd\x0f\x05";
  core.resize(8192);
  return core;
}

TEST_F(IntelPtRecording, SavesTheKernelThatItTracesAndFollowsItsChanges) {
  HODO_NEED(whole_cpus);
  HODO_NEED(kernel_addresses);
  const std::uint64_t text = parse_hex(sh("awk '$3 == \"_stext\" {printf \"%s\", $1}' /proc/kallsyms").out).value();
  folder_.write("trace.pt", trace_period(0, text) + trace_period(1, text));
  EXPECT_TRUE(test::contains(record("-e intel_pt/tsc=0/").err, "the kernel's code was not saved"));
  EXPECT_GT(sh("hodo trace --format json").json()["errors"].to_uint(), 0U);

  folder_.write("kcore", core_with_loop_at(text));
  ::setenv("HODO_CACHE_DIR", (folder_ / "cache").c_str(), 1);
  ::setenv("HODO_CACHE_MIB", "200", 1);
  ASSERT_EQ(record("-e intel_pt/tsc=0/ --archive").status, 0);
  expect_hodo_finds(branches_in_periods(0, 2), "-i perf.data");
  const auto recording = perfdata::Recording::open(folder_ / "perf.data");
  EXPECT_TRUE(recording.events().all().front().attr.text_poke && recording.events().all().front().attr.ksymbol);
  EXPECT_EQ(sh("stat -c %a cache/kcore-*").out, "600\n");
  for (const auto& perf : test::reference_perfs())
    EXPECT_TRUE(test::contains(sh(perf + " evlist -v -i perf.data").out, "text_poke: 1"));
  sh("rm -r cache");
  ::setenv("HODO_CACHE_MIB", "0", 1);
  expect_hodo_finds(branches_in_periods(0, 2), "-i perf.data.archive");
}

TEST_F(IntelPtRecording, StoresCallsOfRegionsOnTheTracesClock) {
  const auto result = record("-e intel_pt/tsc=0/u", "marked_stalls");
  ASSERT_EQ(result.status, 0) << result.err;
  expect_branches(branches_in_periods(0, period_count));
  const auto recording = perfdata::Recording::open(folder_ / "perf.data");
  const replay::CallLog calls{recording};
  const auto& changes = calls.changes().begin()->second;
  EXPECT_EQ(calls.calls().size(), 1000U);
  EXPECT_EQ(recording.header().region_names().at(changes.front().region), "request");

  // Here the recording's clock is the TSC itself.
  TraceRegions clocks;
  clocks.set_conversion(bytes_of(std::array<std::uint64_t, 3>{0, 1, 0}));
  const std::uint64_t before = read_tsc();
  const Timestamp moment{monotonic_ns() - clock_offset_ns(CLOCK_MONOTONIC)};
  const std::uint64_t after = read_tsc();
  ::usleep(50'000);
  clocks.begin_round();
  constexpr std::uint64_t slack = 100'000;  // For the slewing of the clock, and its reading.
  EXPECT_GT(raw(clocks.recorded_time_of(moment)) + slack, before);
  EXPECT_LT(raw(clocks.recorded_time_of(moment)) - slack, after);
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
