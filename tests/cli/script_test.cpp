#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

class Script : public ::testing::Test {
 protected:
  Script() {
    test::RecordingBuilder builder;
    builder.comm(42, "a\nb\x1b").mmap(42, 0x400000, 0x10000, "/absent/app");
    builder.sample({.time = 2'000'001'999, .chain = {static_cast<std::uint64_t>(PERF_CONTEXT_USER), 0x401000, 0x7}});
    builder.sample({.tid = 7, .time = 1'500'000'000});
    folder.write("perf.data", builder.file());
  }
  [[nodiscard]] test::Result script(const std::string& flags) const {
    return test::shell("hodo script " + flags, folder.path());
  }

  test::TempDir folder;
};

TEST_F(Script, PrintsPerfsTextInTimeOrderWithNamesKeptHarmless) {
  EXPECT_EQ(script("").out,
            ":7       7     1.500000:        100 cpu-clock: \n\n"
            "a?b?      42     2.000001:        100 cpu-clock: \n"
            "\t          401000 [unknown] (/absent/app)\n"
            "\t               7 [unknown] ([unknown])\n\n");
}

TEST_F(Script, ReplacesAControlCharacterAnywhereInAPath) {
  test::RecordingBuilder builder;
  std::string expected;
  for (std::uint32_t place = 1; place < 20; ++place) {
    std::string path = "/" + std::string(19, 'a');
    path[place] = place % 2 == 0 ? '\x1f' : '\x7f';
    builder.mmap(place, 0x400000, 0x10000, path).sample({.tid = place, .time = place});
    path[place] = '?';
    expected += "           401000 (" + path + ")\n";
  }
  folder.write("perf.data", builder.file());
  EXPECT_EQ(script("-G -F ip,dso").out, expected);
}

TEST_F(Script, FieldsAndFiltersChooseWhatIsPrinted) {
  EXPECT_EQ(script("-F period").out, "       100 \n       100 \n");
  EXPECT_EQ(script("-F pid,tid,time,ip,dsoff -G --ns --tid 42").out,
            "     42/42          2.000001999:            401000 (/absent/app+0x1000)\n");
  EXPECT_TRUE(test::contains(script("--comms nobody").err, "the filters match none of the 2 samples"));
  EXPECT_TRUE(test::contains(script("-F cpu").err, "cannot print the field 'cpu'"));
}

TEST_F(Script, AFullDiskIsAnErrorAndAClosedPipeIsQuiet) {
  const auto full = script("-o /dev/full");
  EXPECT_EQ(full.status, 1);
  EXPECT_TRUE(test::contains(full.err, "No space left"));
  const auto closed =
      test::shell("trap '' PIPE; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; hodo script >&4", folder.path());
  EXPECT_EQ(closed.status, 141);
  EXPECT_EQ(closed.err, "");
}

TEST_F(Script, EqualsTheNewestPerfsTextOnRealRecordings) {
  HODO_NEED_CORPUS();
  const auto perfs = test::reference_perfs();
  if (perfs.size() < 2) GTEST_SKIP() << "tools/peer-perf has not fetched the newer perf";
  for (const auto& [name, fields] : {std::pair{"single-process-3.8", ""},
                                     {"i686-3.4", ""},
                                     {"arm64-4.0", "-F +pid --ns"},
                                     {"remap-3.2", ""},
                                     {"tracepoint-damon-5.12", ""},
                                     {"probe-4.9", ""},
                                     {"zstd-arm64-6.5", ""},
                                     {"group-4.14", "-F comm,misc,period"},
                                     {"branch-4.14", "-F ip,brstack"},
                                     {"dwarf-4.18", "-F tid,uregs"},
                                     {"mem-weight-struct-5.17", "-F addr,data_src,weight | tr -s ' '"}}) {
    const auto flags =
        " script -f --no-inline --symfs . -i " + test::corpus_path("perf-data/") + name + ".data " + fields;
    const auto theirs = test::shell(perfs.back() + flags, folder.path()).out;
    const auto ours = test::shell("hodo" + flags, folder.path()).out;
    EXPECT_FALSE(theirs.empty()) << name;
    EXPECT_TRUE(ours == theirs) << name << "\n" << ours.substr(0, 400) << "\n" << theirs.substr(0, 400);
  }
}

}  // namespace
}  // namespace hodo
