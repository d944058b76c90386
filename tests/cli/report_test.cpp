#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>

#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

using Periods = std::map<std::string, std::uint64_t>;

/// A JSON report's periods by one key, over all events.
Periods periods_by(const JsonValue& report, std::string_view key, std::string_view value = "period") {
  Periods periods;
  for (const auto& event : report["events"].items()) {
    for (const auto& row : event["rows"].items()) periods[row[key].text()] += row[value].to_uint().value();
  }
  return periods;
}

/// A folder with a perf.data, to run command lines in.
class Report : public ::testing::Test {
 protected:
  /// "main" calls "rare" (one sample of 900) in thread 1 and "often" (nine of 100) in thread 2; the second event has
  /// one sample of 7. They are named by offset: app+0x10, app+0x20 and app+0x30.
  static RecordingBuilder two_threads() {
    RecordingBuilder builder;
    builder.event_count = 2;
    builder.comm(1, "first").comm(2, "second, \"x\"");
    for (const std::uint32_t pid : {1U, 2U}) builder.mmap(pid, 0x1000, 0x1000, "/absent/app");
    builder.sample({.tid = 1, .ip = 0x1020, .time = 1'000'000'000, .period = 900, .chain = {0x1020, 0x1010}});
    for (std::uint64_t second = 2; second < 11; ++second) {
      builder.sample(
          {.tid = 2, .ip = 0x1030, .time = second * 1'000'000'000, .period = 100, .chain = {0x1030, 0x1010}});
    }
    return builder.sample({.tid = 1, .ip = 0x1010, .time = 11'000'000'000, .period = 7, .chain = {0x1010}, .id = 2});
  }

  void SetUp() override { folder.write("perf.data", two_threads().file()); }
  [[nodiscard]] Result sh(const std::string& script) const { return shell(script, folder.path()); }
  [[nodiscard]] JsonValue report(const std::string& flags) const {
    return sh("hodo report --format json " + flags).json();
  }

  /// Replaces the recording by one with every page fault of a copy of faulting_calls.
  [[nodiscard]] ::testing::AssertionResult record_faults(const std::string& flags) const {
    const auto run = sh(fmt::format("cp {} app && hodo record -e page-faults:u -c 1 {} -- ./app",
                                    built_program("faulting_calls"), flags));
    return ::testing::AssertionResult{run.status == 0} << run.err;
  }

  TempDir folder;
};
using Export = Report;

TEST_F(Report, WeighsByPeriodAndKeepsEventsApart) {
  const auto json = report("--sort symbol");
  const auto& first = json["events"][0];

  EXPECT_EQ(first["samples"].to_uint(), 10);
  EXPECT_EQ(first["period"].to_uint(), 1800);
  EXPECT_EQ(first["rows"][0]["percent"].to_double(), 50);
  EXPECT_EQ(first["rows"][1]["percent"].to_double(), 50);
  EXPECT_GT(first["rows"][0]["percent_error"].to_double(), 30) << "one heavy sample tells little";
  EXPECT_EQ(first["rows"][2]["symbol"].text(), "app+0x10");
  EXPECT_EQ(first["rows"][2]["children_period"].to_uint(), 1800);
  EXPECT_EQ(json["events"][1]["period"].to_uint(), 7);
}

TEST_F(Report, FiltersAndGivesBothTotals) {
  const std::map<std::string, std::uint64_t> selected{
      {"--comms first", 900},      {"--pid 2", 900},    {"--tid 1", 900}, {"--time 2,4", 300},
      {"--symbols app+0x30", 900}, {"--dsos app", 1800}};
  for (const auto& [filter, period] : selected) {
    const auto json = report(filter);
    EXPECT_EQ(json["events"][0]["period"].to_uint(), period) << filter;
    EXPECT_EQ(json["events"][0]["unfiltered_period"].to_uint(), 1800) << filter;
  }
  EXPECT_EQ(report("--tid 1 --percentage relative")["events"][0]["rows"][0]["percent"].to_double(), 100);
  EXPECT_EQ(periods_by(report("-s sym -S app+0x10"), "symbol", "children_period"), (Periods{{"app+0x10", 1807}}));
}

TEST_F(Report, WritesCsvWithQuotedNames) {
  const auto csv = sh("hodo report --format csv --sort tid,comm --no-children").out;
  const auto lines = split(csv, "\n");

  ASSERT_EQ(lines.size(), 4);
  EXPECT_EQ(lines[0], "event,tid,comm,samples,period,children_period,unit,percent,percent_error");
  EXPECT_TRUE(contains(lines[2], R"(,2,"second, ""x""",9,900,,)"));
}

TEST_F(Report, DrawsForksInCallTrees) {
  EXPECT_TRUE(contains(sh("hodo report --children --sort symbol").out,
                       "Calls from app+0x10\n"
                       " 100.00%  app+0x10\n"
                       "  50.00%  ├─ app+0x20\n"
                       "  50.00%  └─ app+0x30\n"));
}

TEST_F(Report, SumsByPlaceToTheSameRowsAsSampleBySample) {
  const std::string flags = "hodo report --format csv --no-children --sort comm,dso,symbol";
  const auto summed = sh(flags).out;

  EXPECT_TRUE(contains(summed, "app+0x30,9,900"));
  EXPECT_EQ(summed, sh(flags + " --time 0,99").out);
}

TEST_F(Report, SumsManyPlacesAlikeWithAnyNumberOfThreads) {
  std::mt19937 random{3};
  RecordingBuilder builder;
  builder.event_count = 2;
  for (std::uint32_t pid = 1; pid <= 20; ++pid) {
    builder.comm(pid, fmt::format("p{}", pid)).mmap(pid, 0x1000, 0x10000, fmt::format("/absent/{}", pid % 3));
  }
  for (int i = 0; i < 30'000; ++i) {
    builder.sample({.tid = 1 + static_cast<std::uint32_t>(random() % 20),
                    .ip = 0x1000 + random() % 200 * 300,
                    .period = 1 + random() % 99,
                    .id = 1 + random() % 2});
  }
  folder.write("perf.data", builder.file());
  const std::string flags = "hodo report --format csv --no-children --threads ";
  const auto one_by_one = sh(flags + "1 --time 0,99").out;

  EXPECT_GT(split_lines(one_by_one).size(), 5000);
  EXPECT_TRUE(sh(flags + "1").out == one_by_one);
  EXPECT_TRUE(sh(flags + "5").out == one_by_one);
}

TEST_F(Report, SelectsAFunctionThatOnlyCallsOthers) {
  const auto result = sh("hodo report --children -e cpu-clock -S app+0x10 --sort symbol");

  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_TRUE(contains(result.out, "100.00%        0  app+0x10"));
  EXPECT_FALSE(contains(result.err, "[no-stacks]"));
}

TEST_F(Report, NamesEachReasonForHavingNothingToShow) {
  folder.write("empty.data", RecordingBuilder{}.comm(1, "idle").file());
  folder.write("text.data", "not a recording at all");
  const std::map<std::string, std::string> reasons{{"-i absent.data", "No such file"},
                                                   {"-i text.data", "text.data"},
                                                   {"-i empty.data", "has no samples"},
                                                   {"--comms nobody", "filters match none"},
                                                   {"--region nowhere", "no sample in a region"},
                                                   {"--event cycles-x", "has no event"}};
  for (const auto& [flags, reason] : reasons) {
    for (const auto* command : {"report", "export --to flamegraph"}) {
      const auto result = sh(fmt::format("hodo {} {} -o result", command, flags));
      EXPECT_EQ(result.status, 1) << command << " " << flags;
      EXPECT_TRUE(contains(result.err, reason));
      EXPECT_FALSE(std::filesystem::exists(folder / "result"));
    }
  }
  EXPECT_TRUE(contains(sh("hodo report -b").err, "no sample has a branch stack"));
  EXPECT_TRUE(contains(sh("hodo report --comms nobody --format json").out, "\"no-match\""));
  EXPECT_TRUE(contains(sh("hodo report").err, "[few-samples]"));
  EXPECT_TRUE(contains(sh("hodo report --sort region").err, "[no-regions]"));
  EXPECT_EQ(sh("hodo report --strict").status, 3);
  EXPECT_EQ(sh("hodo report --sort colour").status, 2);
}

TEST_F(Report, NeedsLittleMoreMemoryForTenTimesTheSamples) {
  HODO_NEED_PROGRAM("/usr/bin/time");
  const auto peak_kib = [&](std::size_t copies, const std::string& command) {
    auto builder = two_threads();
    const auto start = builder.records.size();
    for (std::uint64_t index = 0; index < 500; ++index)
      builder.sample({.tid = 1, .ip = 0x1100 + index, .chain = {0x1100 + index, 0x1010}});
    const auto block = builder.records.substr(start);
    for (std::size_t copy = 1; copy < copies; ++copy) builder.records += block;
    folder.write("perf.data", builder.file());
    return std::stod(sh("/usr/bin/time -f %M -o peak hodo " + command + " --threads 2 >/dev/null && cat peak").out);
  };
  for (const auto* command : {"report", "export --to html"})
    EXPECT_LT(peak_kib(1000, command), 1.5 * peak_kib(100, command)) << command;
}

TEST_F(Report, ShowsInlinedCallsSourceLinesAndShortNames) {
  HODO_NEED(events);
  ASSERT_TRUE(record_faults("--call-graph dwarf -m 1024"));

  const auto text = sh("hodo report --children --dsos app --sort symbol").out;
  EXPECT_TRUE(contains(text, " demo::heavy\n"));
  EXPECT_TRUE(contains(text, " demo::touch<…>\n"));
  EXPECT_TRUE(contains(text, " demo::poke (inlined)\n"));
  EXPECT_TRUE(contains(sh("hodo report --full-names").out, "demo::touch<std::map<"));
  EXPECT_FALSE(contains(sh("hodo report --no-inline").out, "demo::poke"));

  auto children = periods_by(report("--sort symbol"), "symbol", "children_period");
  EXPECT_EQ(children["demo::heavy()"], 3 * children["demo::light()"]);
  const auto line = sh("grep -n 'The faulting line' " + source_path("tests/cli/programs/faulting_calls.cpp")).out;
  for (const auto* flags : {"--sort srcline", "--sort symbol,srcline --no-children"}) {
    EXPECT_EQ(periods_by(report(flags), "srcline")["faulting_calls.cpp:" + line.substr(0, line.find(':'))], 400)
        << flags;
  }
}

TEST_F(Report, FitsANarrowTerminal) {
  HODO_NEED_PROGRAM("script");
  HODO_NEED(events);
  ASSERT_TRUE(record_faults("-g"));
  const auto text =
      sh("NO_COLOR=1 script -qec 'stty cols 72 rows 24; hodo report --full-names 2>/dev/null' /dev/null </dev/null")
          .out;

  EXPECT_TRUE(contains(text, "Callers of void demo::touch"));
  for (const auto line : split(text, "\r\n")) EXPECT_LE(display_width(line), 72) << line;
}

TEST(ReportOnTheCorpus, AgreesWithPerfByThreadNameAndBinary) {
  HODO_NEED_CORPUS();
  const auto expected = JsonValue::parse(read_file(corpus_path("perf-data/expected.json")), "expected.json");
  for (const auto& file : expected.items()) {
    const auto report = run_hodo({"report", "-i", corpus_path("perf-data/" + file.key()), "--format", "json"}).json();
    for (const std::string key : {"comm", "dso"}) {
      auto periods = periods_by(report, key);
      for (const auto& top : file["by_" + key].items())
        EXPECT_EQ(periods[top.key()], top.to_uint()) << file.key() << " " << top.key();
      std::uint64_t total = 0;
      for (const auto& [name, period] : periods) total += period;
      EXPECT_EQ(total, file["total_period"].to_uint().value_or(total)) << file.key();
    }
  }
}

TEST(ReportOnTheCorpus, CountsBranchesAsPerfDoes) {
  HODO_NEED_CORPUS();
  HODO_NEED_PROGRAM("perf");
  const auto path = corpus_path("perf-data/branch-4.14.data");
  Periods expected;
  const auto listing = shell("perf report -f -i " + path + " --stdio -q -b -F sample,dso_from -t '|'").out;
  for (const auto line : split(listing, "\n")) {
    const auto cells = split(line, "|");
    expected[std::string{cells.at(1)}] += parse_unsigned(cells.at(0)).value();
  }

  EXPECT_EQ(periods_by(run_hodo({"report", "-i", path, "-s", "dso_from", "--format", "json"}).json(), "dso_from"),
            expected);
  EXPECT_TRUE(contains(run_hodo({"report", "-i", path, "--header-only"}).out, "x86_64"));
}

TEST_F(Export, ShowsOneEventAndNamesTheOthers) {
  const auto other = report("")["events"][1]["name"].text();
  const auto folded = sh("hodo export --to folded");

  EXPECT_TRUE(contains(folded.out, "app+0x10;app+0x20 900\n"));
  EXPECT_TRUE(contains(folded.out, "app+0x10;app+0x30 900\n"));
  EXPECT_TRUE(contains(folded.out, "# warning [few-samples]"));
  EXPECT_TRUE(contains(folded.err, "--event chooses another: " + other));
  EXPECT_TRUE(contains(sh("hodo export --to folded --event " + other).out, "app+0x10 7\n"));
}

TEST_F(Export, SaysWhenThereAreNoStacks) {
  HODO_NEED(events);
  ASSERT_TRUE(record_faults(""));
  const auto result = sh("hodo export -o flames.svg");

  EXPECT_TRUE(contains(result.err, "[no-stacks]"));
  EXPECT_TRUE(contains(read_file(folder / "flames.svg"), "[no-stacks]"));
}

TEST_F(Export, HasTheReportsTotalsAfterTheBinaryIsGone) {
  HODO_NEED_PROGRAM("go");
  HODO_NEED(events);
  ASSERT_TRUE(record_faults("--call-graph dwarf -m 1024"));
  const auto json = report("--sort symbol");
  const auto total = json["events"][0]["period"].to_uint().value();
  ASSERT_EQ(sh("hodo export -o p.pb.gz && hodo export -o p.folded && hodo export -o p.svg && rm app perf.data").status,
            0);

  const auto top = sh("HOME=$PWD go tool pprof -top -noinlines -nodecount=1 p.pb.gz").out;
  EXPECT_TRUE(contains(top, fmt::format("of {} total", total)));
  EXPECT_TRUE(contains(top, json["events"][0]["rows"][0]["symbol"].text()));
  EXPECT_TRUE(contains(sh("HOME=$PWD go tool pprof -top -lines p.pb.gz").out, "faulting_calls.cpp:"));
  EXPECT_EQ(sh("awk '{ sum += $NF } END { print sum }' p.folded").out, fmt::format("{}\n", total));
  EXPECT_TRUE(contains(read_file(folder / "p.svg"), fmt::format("all ({} events", with_commas(total))));
}

TEST_F(Export, IsTheSameWithAnyNumberOfThreads) {
  auto builder = two_threads();
  for (std::uint64_t index = 0; index < 30'000; ++index) {
    const auto ip = 0x1100 + index * index % 701;
    builder.sample({.tid = index % 3 == 0 ? 1U : 2U,
                    .ip = ip,
                    .time = 1000 * index + 1,
                    .period = 1 + index % 5,
                    .chain = {ip, 0x1010 + index % 7}});
  }
  folder.write("perf.data", builder.file());
  for (const std::string command :
       {"report", "report --no-children -g none", "export --to html", "export --to pprof"}) {
    const auto alone = sh("hodo " + command + " --threads 1").out;
    EXPECT_GT(alone.size(), 10'000);
    EXPECT_TRUE(alone == sh("hodo " + command + " --threads 5").out) << command;
  }
}

TEST_F(Export, TellsSavedCountsFromRecordings) {
  HODO_NEED(events);
  ASSERT_EQ(sh("hodo stat -e page-faults --format json -o counts.json -- true").status, 0);

  EXPECT_TRUE(contains(sh("hodo export -i counts.json --to html").out, "\"page-faults\""));
  const auto refused = sh("hodo export -i counts.json --to pprof");
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(contains(refused.err, "it is a result saved by 'hodo stat'"));
}

}  // namespace
}  // namespace hodo::test
