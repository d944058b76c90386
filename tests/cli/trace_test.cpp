// hodo trace on traces of real programs, whose every address tools/make-pt-trace knows.

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/io/files.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

std::string fnv1a_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char *at = bytes.data(), *end = at + bytes.size(); at != end; ++at) {
    hash = (hash ^ static_cast<unsigned char>(*at)) * 0x100000001b3;
  }
  return fmt::format("{:#018x}", hash);
}

class TraceOfProgram : public ::testing::Test {
 protected:
  static constexpr std::string_view raw_input = "--raw trace.pt --maps maps.txt";

  void SetUp() override {
    HODO_NEED(x86_64);
    HODO_NEED_PROGRAM("valgrind");
  }

  void generate(const std::string& flags, const std::string& command) {
    const auto made =
        sh(fmt::format("LC_ALL=C {} {} . -- {}", source_path("tools/make-pt-trace/make-pt-trace"), flags, command));
    ASSERT_EQ(made.status, 0) << made.err;
    truth_ = JsonValue::parse(read_file(folder_ / "truth.json"), "truth.json");
  }

  Result sh(const std::string& script) const { return shell(script, folder_.path()); }
  Result trace(std::string_view input, std::string_view flags) const {
    return sh(fmt::format("hodo trace {} {}", input, flags));
  }

  TempDir folder_;
  JsonValue truth_;
};

TEST_F(TraceOfProgram, AddressesAndTotalsAreExactOnAnyNumberOfThreads) {
  folder_.write("words", "pear\napple\nfig\n");
  const std::array<std::pair<const char*, const char*>, 5> runs{{{"--repeat 5", "true"},
                                                                 {"--cyc --repeat 3", "sort words"},
                                                                 {"", "gzip -k words"},
                                                                 {"--cyc", "ls -l /usr"},
                                                                 {"", "sed s/p/q/g words"}}};
  for (const auto& [flags, command] : runs) {
    SCOPED_TRACE(command);
    ASSERT_NO_FATAL_FAILURE(generate(flags, command));
    for (const int threads : {1, 2, 7}) {
      const std::string_view input = threads == 2 ? "-i perf.data" : raw_input;
      EXPECT_EQ(fnv1a_of(trace(input, fmt::format("--addresses --threads {}", threads)).out), truth_["fnv1a64"].text())
          << threads;
    }
    const auto totals = trace("-i perf.data", "--format json").json();
    for (const char* key : {"instructions", "taken_branches", "calls", "returns"}) {
      EXPECT_EQ(totals[key].to_uint(), truth_[key].to_uint()) << key;
    }
    EXPECT_EQ(totals["errors"].to_uint(), 0U);
    EXPECT_EQ(totals["overflows"].to_uint(), 0U);
  }
}

TEST_F(TraceOfProgram, LongJumpsAndExceptionsLeaveTheProfileExactAndItsDepthBounded) {
  ASSERT_NO_FATAL_FAILURE(generate("", "nonlocal_exits"));
  const auto profile = trace("-i perf.data", "--format json --threads 1");
  EXPECT_EQ(profile.out, trace("-i perf.data", "--format json --threads 7").out);
  const auto result = profile.json();
  EXPECT_LT(result["max_call_depth"].to_uint(), 40U);
  EXPECT_EQ(result["time_resolution_ns"].to_uint(), 333U);

  std::uint64_t instructions = 0;
  std::uint64_t skipped = 0;
  for (const auto& function : result["functions"].items()) {
    instructions += function["instructions"].to_uint().value();
    EXPECT_LE(function["exclusive_ns"].to_uint(), function["inclusive_ns"].to_uint());
    if (function["name"].text() != "descend") continue;
    EXPECT_EQ(function["calls"].to_uint(), 2100U);
    skipped = function["skipped_calls"].to_uint().value();
  }
  EXPECT_EQ(skipped, 2100U);
  EXPECT_EQ(instructions, truth_["instructions"].to_uint());
  EXPECT_TRUE(trace(raw_input, "--format json").json()["functions"][0]["inclusive_ns"].is_null());
}

TEST_F(TraceOfProgram, ASuspendedCoroutineIsChargedNothing) {
  ASSERT_NO_FATAL_FAILURE(generate("--cyc", "coroutine"));
  const auto figure = [&](const std::string& function, std::string_view key) {
    return trace("-i perf.data", "--format json -S " + function).json()["functions"][0][key].to_uint().value();
  };
  const std::uint64_t work = figure("work", "inclusive_ns");
  EXPECT_LT(figure("generator", "inclusive_ns"), work / 20);
  EXPECT_GT(figure("main", "p50_ns"), work);
}

TEST_F(TraceOfProgram, AFunctionWithNoSymbolIsChosenByEitherOfItsNames) {
  ASSERT_NO_FATAL_FAILURE(generate("", "/bin/sh -c :"));
  const auto shell = trace("-i perf.data", "--format json -d $(realpath /bin/sh)").json();
  const auto& all = shell["functions"].items();
  const auto found = std::ranges::find_if(all, [](auto& one) { return one["name"].text().starts_with("0x"); });
  ASSERT_NE(found, all.end());
  const std::string name = (*found)["name"].text();
  for (const std::string& typed : {name, "$(basename $(realpath /bin/sh))+" + name}) {
    EXPECT_EQ(
        trace("-i perf.data", "--format json -d $(realpath /bin/sh) -S " + typed).json()["instructions"].to_uint(),
        (*found)["instructions"].to_uint());
  }
}

TEST_F(TraceOfProgram, AFileThatEndsInsideATraceGivesItsStart) {
  ASSERT_NO_FATAL_FAILURE(generate("", "nonlocal_exits"));
  sh("head -c $(($(stat -c %s perf.data) / 2)) perf.data >cut.data");
  const auto cut = trace("-i cut.data", "--addresses --strict");
  EXPECT_EQ(cut.status, 3);
  const std::string whole = trace("-i perf.data", "--addresses").out;
  EXPECT_GT(cut.out.size(), whole.size() / 10);
  EXPECT_TRUE(whole.starts_with(cut.out));
}

TEST_F(TraceOfProgram, WithholdingALibraryChangesNothingOutsideTheGaps) {
  ASSERT_NO_FATAL_FAILURE(generate("", "true"));
  const std::string whole = trace(raw_input, "--addresses").out;
  sh("sed -i s/libc.so/absent.so/ maps.txt");
  const std::string part = trace(raw_input, "--addresses").out;
  const auto result = trace(raw_input, "--format json --strict");
  EXPECT_EQ(result.status, 3);
  EXPECT_TRUE(contains(result.err, "absent.so"));

  // Each stretch between two gaps is a stretch of the whole run, and they come in order.
  const auto summary = result.json();
  ASSERT_EQ(summary["gaps"].items().size(), summary["errors"].to_uint());
  std::size_t in_part = 0;
  std::size_t in_whole = 0;
  for (const auto& gap : summary["gaps"].items()) {
    const std::size_t end = gap["instructions_before"].to_uint().value() * 8;
    in_whole = whole.find(part.substr(in_part, end - in_part), in_whole);
    ASSERT_NE(in_whole, std::string::npos);
    in_whole += end - std::exchange(in_part, end);
  }
  EXPECT_GT(part.size(), whole.size() / 2);
}

/// A PSB+, a trace begin at 0x1000, one turn of a loop, and the system call that ends it.
constexpr std::string_view tiny_trace = R"(printf '\2\202%.0s' {1..8} >t.pt; printf '\2\43\231\1\61\0\20\14\1' >>t.pt
                                           printf '\220\165\375\17\5' >'my code')";

TEST(TraceCommand, ReadsMapsAsPeopleWriteThem) {
  const TempDir folder;
  shell(std::string{tiny_trace}, folder.path());
  for (const char* maps : {"0x1000 0x5 0x0 my code\n", "\xef\xbb\xbf# code\r\n\r\n1000\t1000  0 my code \r\n",
                           "1000-2000 r-xp 00000000 08:01 42   my code\n2000-3000 rw-p 00000000 00:00 0\n",
                           "0 8000 0 t.pt\n1000 5 0 my code"}) {
    folder.write("maps", maps);
    const auto result =
        shell("cat t.pt | hodo trace --raw - --maps maps --cpu 6/85/4 --totals --format csv", folder.path());
    EXPECT_EQ(result.out, "instructions,taken_branches,calls,returns,errors,overflows\n5,1,0,0,0,0\n")
        << maps << result.err;
  }
}

TEST(TraceCommand, RefusesBadInputByName) {
  const TempDir folder;
  folder.write("maps", "1000 5 0 my code\naddress size\n");
  shell(std::string{tiny_trace}, folder.path());
  const auto expect = [&](const std::string& flags, int status, std::string_view message) {
    const auto result = shell("hodo trace " + flags, folder.path());
    EXPECT_EQ(result.status, status) << flags;
    EXPECT_TRUE(contains(result.err, message));
  };
  expect("--raw t.pt --maps maps", 1, "'maps': line 2");
  expect("--raw maps --dump", 1, "no Intel PT synchronization packet");
  expect("--raw absent --dump", 1, "absent");
  expect("--raw t.pt", 2, "needs --maps");
  expect("--maps maps", 2, "needs --raw");
  expect("--raw t.pt --dump --cpu skylake", 2, "FAMILY/MODEL/STEPPING");
}

}  // namespace
}  // namespace hodo::test
