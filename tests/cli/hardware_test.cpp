// What the commands for tables, memory samples and verifying do on any machine.

#include <fmt/format.h>

#include <map>

#include "base/text/text.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

TEST(TablesCommand, InstallsFromAFolderAnArchiveOrAnAddress) {
  HODO_NEED_PROGRAM("curl");
  const TempDir folder;
  folder.write("perfmon/mapfile.csv",
               "GenuineIntel-6-97,V1,/a/e.json,hybridcore,0x20,1,Atom\nGenuineIntel-6-97,V1,/gone.json,uncore\n");
  folder.write("perfmon/a/e.json", R"({"Events": [{"EventName": "MINE.ONE", "EventCode": "0x5a"}]})");
  for (const auto* source : {"perfmon", "all.tar.gz", "--download=file://$PWD/all.tar.gz"}) {
    const auto result = shell(
        fmt::format(R"(set -e; export XDG_DATA_HOME=$PWD/data TMPDIR=$PWD; rm -rf data; tar -czf all.tar.gz perfmon
        hodo tables --cpuid GenuineIntel-6-97-2 {}; hodo list --cpuid GenuineIntel-6-97-2 -e mine.one --format json; ! ls -d hodo-* 2>&-)",
                    source),
        folder.path());
    ASSERT_EQ(result.status, 0) << source << result.err;
    EXPECT_EQ(result.json()["events"][0]["config"].text(), "0x5a");
    EXPECT_EQ(result.json()["events"][0]["pmu"].text(), "cpu_atom");
  }
  EXPECT_TRUE(
      contains(shell("XDG_DATA_HOME=$PWD hodo tables perfmon/mapfile.csv", folder.path()).err, "cannot unpack"));
  EXPECT_EQ(run_hodo({"tables"}).status, 2);
}

TEST(MemoryReport, WeighsLevelsAsPerfDoes) {
  HODO_NEED_CORPUS();
  HODO_NEED_PROGRAM("perf");
  const auto input = corpus_path("perf-data/mem-weight-struct-5.17.data");
  std::map<std::string, std::uint64_t> ours;
  const auto json = run_hodo({"report", "-i", input, "--mem-mode", "--sort", "mem,tlb", "--format", "json"}).json();
  for (const auto& event : json["events"].items()) {
    for (const auto& row : event["rows"].items())
      ours[row["mem"].text() + "|" + row["tlb"].text()] += row["period"].to_uint().value();
  }
  std::map<std::string, std::uint64_t> theirs;
  const auto text =
      shell(fmt::format("{} report -f -i {} --mem-mode --no-group --stdio -q -t '|' -F period,mem,tlb -s mem,tlb",
                        reference_perfs().back(), input))
          .out;
  for (const auto line : split(text, "\n")) {
    const auto cells = split(line, "|");
    theirs[fmt::format("{}|{}", cells.at(1), cells.at(2))] += parse_unsigned(cells[0]).value();
  }
  EXPECT_GE(ours.size(), 3U);
  EXPECT_EQ(ours, theirs);
}

TEST(MemoryReport, NamesTheVariableThatWasWritten) {
  HODO_NEED(breakpoints);
  const TempDir folder;
  for (const auto* flags : {"", "--companion task-clock", "--unwind"}) {
    const auto result = shell(fmt::format(R"(set -e; hodo record -d -e mem:$(crowd):w:u -c 1 {} crowd threads 3 >&2
        hodo report --sort dso_daddr,symbol_daddr --format json; nm -C $(command -v crowd) | grep -i "$(crowd | cut -c3-) " >&2)",
                                          flags),
                              folder.path());
    ASSERT_EQ(result.status, 0) << result.err;
    const auto json = result.json();
    const auto& row = json["events"][0]["rows"][0];
    EXPECT_EQ(row["dso_daddr"].text(), "crowd") << flags;
    EXPECT_TRUE(contains(result.err, " " + row["symbol_daddr"].text() + "\n")) << flags;
  }
}

TEST(Doctor, VerifiesPageFaultsOnAnyMachine) {
  HODO_NEED(events);
  const auto json = run_hodo({"doctor", "--verify", "--format", "json"}).json();
  EXPECT_EQ(json["checks"][0]["name"].text(), "page-faults");
  EXPECT_EQ(json["checks"][0]["verdict"].text(), "right");
  for (const auto& check : json["checks"].items())
    EXPECT_EQ(check["verdict"].text() == "unavailable", !check["reason"].text().empty()) << check["name"].text();
}

}  // namespace
}  // namespace hodo::test
