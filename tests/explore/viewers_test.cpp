// The exports of waits and calls, read by their viewers' own code.
#include <filesystem>

#include "explore/explored.hpp"

namespace hodo::test {
namespace {

using Viewers = Explored;

TEST_F(Viewers, TheFirefoxProfilerReadsNamesThreadsAndMarkers) {
  const std::string folder = source_path("build/firefox-profiler/bin");
  if (!std::filesystem::exists(folder + "/profiler-cli"))
    GTEST_SKIP() << "tools/install-runtimes has not installed profiler-cli";
  sh(fmt::format(R"(hodo export --to firefox -o run.json; export PATH={}:$PATH PROFILER_CLI_SESSION_DIR=$PWD/sessions
    profiler-cli load run.json; trap 'profiler-cli stop --all' EXIT
    profiler-cli profile info >info; profiler-cli thread functions >functions; profiler-cli thread markers >markers)",
                 folder));
  EXPECT_EQ(number(R"(grep -oP 'contains \K\d+(?= threads)' info)"), view("report")["threads"].items().size());
  EXPECT_GT(number(R"(grep -m 1 -oP 't-0: stalling_server .* - \K[\d.]+' info)"), 100) << "milliseconds on a CPU";
  const JsonValue rows = view("report -e cpu-clock --children --sort symbol")["events"][0]["rows"];
  for (const char* name : {"render_reply", "rebuild_index"})
    EXPECT_NEAR(number(fmt::format(R"(grep -oP 'stalling_server!{} - .*total: \K[\d.]+' functions)", name)),
                sums(rows, "symbol", "children_period").at(name) / 1e6, 0.01);
  sh("grep -E 'stalling_server!(.*::)?spin' functions");  // It is only ever inlined.
  EXPECT_EQ(number(R"(grep -oP 'Wait: sleep +\K\d+(?= markers )' markers)"), 5);
  EXPECT_EQ(number(R"(grep -oP 'Slow handle_request +\K\d+(?= markers )' markers)"), 30);
}

TEST_F(Viewers, PerfettoHasASliceForEachWaitAndCall) {
  HODO_NEED_PROGRAM("protoc");
  sh(fmt::format("hodo export --to perfetto | protoc -I {} --decode perfetto.protos.Trace perfetto_trace.proto >trace",
                 source_path("tests/itrace")));
  const double intervals = number("hodo query 'SELECT (SELECT count(*) FROM waits) + count(*) FROM calls' | tail -n 1");
  EXPECT_GT(intervals, 3000);
  EXPECT_EQ(number("grep -c TYPE_SLICE_BEGIN trace"), intervals);
  EXPECT_EQ(number("grep -c TYPE_SLICE_END trace"), intervals);
}

TEST_F(Viewers, ViewHandsThePageToTheBrowser) {
  folder_.write("browser", "#!/bin/sh\ncp \"$1\" seen.tmp && mv seen.tmp seen");
  sh("chmod +x browser; BROWSER=\"absent:sh $PWD/browser %s\" hodo view; await seen; hodo export --to html | cmp - "
     "seen");
}

}  // namespace
}  // namespace hodo::test
