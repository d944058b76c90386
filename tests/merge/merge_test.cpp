#include <fmt/core.h>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "merge/files.hpp"
#include "results/result_json.hpp"
#include "support/support.hpp"

namespace hodo::merge {
namespace {

using results::StatResult;
using test::contains;

results::Count exact_count(const std::string& event, std::uint64_t value) {
  results::Count count{.event = event};
  count.set(results::Amount::of(value, 10, 10));
  return count;
}

/// Rank N counts 100 * (N + 1) of `a` and 100 of `b`, in all and in the region "solve", shared by two threads.
StatResult result_of_rank(std::uint64_t rank, std::uint64_t size, const std::string& host = "node") {
  StatResult result{.job = {host, rank, rank, size}, .elapsed_ns = 1000 + rank};
  result.values = {{exact_count("a", 100 * (rank + 1)), exact_count("b", 100)},
                   {{.name = "ratio", .value = static_cast<double>(rank + 1)}}};
  result.recipes = {{"ratio", "", "a / b"}};
  const results::Region half{
      .name = "solve",
      .calls = 5,
      .time_ns = 10 * (rank + 1),
      .values = {{exact_count("a", 50 * (rank + 1)), exact_count("b", 50)}, {{.name = "ratio"}}},
      .distributions = {{.event = "time", .min = rank, .max = rank, .buckets = {{rank, rank, 5}}}}};
  result.regions = {half, half};
  return result;
}

class Merge : public testing::Test {
 protected:
  void save(const StatResult& result) {
    TextBuffer json;
    write_result_json(json, result);
    files_.push_back(folder_.write(fmt::format("ranks/{}.json", files_.size()), json.view()));
  }
  [[nodiscard]] StatResult merged() const { return merge_saved_counts(files_, std::nullopt, true); }
  [[nodiscard]] test::Result shell(const std::string& script) const { return test::shell(script, folder_.path()); }

  test::TempDir folder_;
  std::vector<std::string> files_;
};

TEST_F(Merge, GivesTotalsSpreadsAndFormulasOnTheSums) {
  for (const std::uint64_t rank : {2U, 0U, 3U, 1U}) save(result_of_rank(rank, 4));
  const auto job = merged();
  const auto& ranks = job.values.counts[0].spreads.at(0);
  EXPECT_EQ(job.values.counts[0].value(), 1000);
  EXPECT_EQ(std::tuple(ranks.min, ranks.min_at, ranks.max, ranks.max_at, ranks.mean()),
            std::tuple(100, 0, 400, 3, 250));
  EXPECT_DOUBLE_EQ(ranks.imbalance().value(), 0.6);
  EXPECT_EQ(job.values.metrics[0].value, 2.5);
  EXPECT_EQ(job.rows.at(1).values.counts[0].value(), 200);
  EXPECT_TRUE(job.ledger.empty());

  const auto& region = job.regions.value().at(0);
  EXPECT_EQ(region.calls, 40U);
  EXPECT_EQ(region.time_spreads.at(0).max, 80);
  EXPECT_EQ(region.values.metrics.at(0).value, 2.5);
  EXPECT_EQ(region.values.metrics[0].spreads.at(0).max, 4);
  EXPECT_EQ(region.distributions.at(0).p50, 1U);
}

TEST_F(Merge, NamesMissingDamagedAndRepeatedRanks) {
  for (const std::uint64_t rank : {0U, 1U, 1U, 5U}) save(result_of_rank(rank, 8));
  files_.push_back(folder_.write("cut.json", read_file(files_[0]).substr(0, 200)));
  const auto job = merged();
  EXPECT_EQ(job.values.counts[0].value(), 900);
  EXPECT_EQ(job.merged->missing_ranks, (std::vector<std::uint64_t>{2, 3, 4, 6, 7}));
  EXPECT_EQ(job.merged->damaged_files, std::vector{files_.back()});
  EXPECT_TRUE(contains(job.ledger.warnings().at(0).message, "2-4, 6-7"));
  EXPECT_TRUE(job.ledger.has("repeated-ranks"));
  EXPECT_EQ(shell("hodo merge --strict ranks").status, 3);
  EXPECT_EQ(shell("hodo merge cut.json").status, 1);
}

TEST_F(Merge, CountsEachHostsSocketsAndCpusOnce) {
  for (std::uint64_t rank = 0; rank < 4; ++rank) {
    auto result = result_of_rank(rank, 4, rank < 2 ? "east" : "west");
    result.values.counts[1].socket_wide = true;
    save(result);
  }
  EXPECT_EQ(merged().values.counts[1].value(), 200);
  EXPECT_TRUE(merged().ledger.empty());

  files_.clear();
  for (std::uint64_t rank = 0; rank < 4; ++rank) {
    auto result = result_of_rank(rank, 4, rank < 2 ? "east" : "west");
    result.host_wide = true;
    save(result);
  }
  EXPECT_EQ(merged().values.counts[0].value(), 100 + 300);
}

TEST_F(Merge, SaysWhenARankLacksAnEvent) {
  save(result_of_rank(0, 2));
  auto other = result_of_rank(1, 2);
  other.values.counts = {exact_count("b", 7), {.event = "a", .status = results::Status::unsupported}};
  save(other);
  EXPECT_EQ(merged().values.counts[1].value(), 107);
  EXPECT_TRUE(merged().ledger.has("partly-counted"));
}

TEST_F(Merge, AThousandRanksGiveOneResultOfTheSameShape) {
  for (std::uint64_t rank = 0; rank < 1000; ++rank) {
    auto result = result_of_rank(rank, 1000);
    result.ledger.add({"counts-estimated", "{count} of {total}", "", {.count = rank, .total = 1000}});
    save(result);
  }
  const auto job = results::parse_result(shell("hodo merge --format json ranks").out, "merged");
  EXPECT_EQ(job.values.counts.at(0).value(), 100 * 500'500);
  EXPECT_EQ(job.merged.value().ranks.size(), 1000U);
  EXPECT_EQ(job.regions.value().size(), 1U);
  ASSERT_EQ(job.ledger.findings().size(), 1U);
  const Finding& finding = job.ledger.findings()[0];
  EXPECT_EQ(finding.facts.count, 499'500U);
  EXPECT_EQ(finding.facts.total, 1'000'000U);
  EXPECT_TRUE(contains(finding.message(), "rank 0: 0 of 1,000; rank 1: 1 of 1,000; "));
  EXPECT_TRUE(contains(finding.message(), " and 992 more"));
}

TEST(Roster, WordsTheSumOfItsRanksFiguresForEachSubject) {
  Roster roster;
  for (const std::uint64_t rank : {2U, 0U, 1U}) {
    Ledger own;
    own.add({"lost-samples", "lost {count} of {total}", "", {.count = 10 * (rank + 1), .total = 100}});
    own.add({"unresolved", "{count} in {subject}", "", {.subject = rank == 1 ? "b" : "a", .count = 1}});
    roster.relay(roster.admit("file", {.rank = rank}, 0).value(), own);
  }
  Ledger job;
  static_cast<void>(roster.finish(job));
  std::vector<std::string> messages;
  for (const Finding& finding : job.findings()) messages.push_back(finding.message());
  EXPECT_EQ(messages, (std::vector<std::string>{"ranks 0-2: lost 60 of 300", "ranks 0, 2: 2 in a", "rank 1: 1 in b"}));
}

TEST_F(Merge, OnlyTheFirstRankOfAHostOpensItsSockets) {
  HODO_NEED(whole_cpus);
  // A made-up energy PMU, which the kernel's CPU clock stands in for.
  const std::string pmu = "sys/bus/event_source/devices/power/";
  for (const auto& [name, text] :
       {std::pair{"type", "1"}, {"cpumask", "0"}, {"format/event", "config:0-7"}, {"events/energy-pkg", "event=0"}}) {
    folder_.write(pmu + name, text);
  }
  const auto run = shell(R"(for rank in 0 1; do
      HODO_SYSFS=sys SLURM_PROCID=$rank SLURM_LOCALID=$rank hodo stat -e power/energy-pkg/ --format json -o %r.json true; done
    hodo merge --format json 1.json 0.json)");
  const auto first = results::read_result(folder_ / "0.json").values.counts.at(0);
  EXPECT_TRUE(first.has_value() && first.socket_wide) << run.err;
  EXPECT_FALSE(results::read_result(folder_ / "1.json").values.counts.at(0).has_value());
  EXPECT_EQ(run.json()["counts"][0]["value"].to_uint(), first.amount.estimate);
}

TEST_F(Merge, RanksThatShareAFileNameAreWarned) {
  EXPECT_TRUE(contains(shell("PMI_RANK=1 hodo stat -e duration_time -o all.txt true").err, "%r"));
  EXPECT_EQ(shell("PMI_RANK=1 hodo stat -e duration_time -o all.%r.txt true").err, "");
}

TEST_F(Merge, MeasuredRegionsJoinByName) {
  const auto run = shell(R"(for rank in 0 1; do
      PMI_RANK=$rank hodo stat --regions -M os --format json -o $rank.json packet_pipeline >/dev/null; done
    hodo merge -o job.json 0.json 1.json)");
  const auto calls_in = [&](const char* file) {
    std::uint64_t calls = 0;
    const auto regions = results::read_result(folder_ / file).regions.value();
    for (const auto& region : regions) calls += region.calls;
    return calls;
  };
  ASSERT_GT(calls_in("0.json"), 0U) << run.err;
  EXPECT_EQ(calls_in("job.json"), calls_in("0.json") + calls_in("1.json"));
}

class FourMpiRanks : public Merge {
 protected:
  void SetUp() override {
    HODO_NEED_PROGRAM("mpirun");
    HODO_NEED(breakpoints);
  }
  /// Rank N writes to the watched word 1000 * (N + 1) times.
  void launch(const std::string& hodo_command) const {
    const auto run =
        shell(fmt::format("mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated -n 4 hodo {} "
                          "-e mem:0x10000000/8:w:u -- sh -c 'exec counted_workload 1 $((OMPI_COMM_WORLD_RANK + 1))000'",
                          hodo_command));
    ASSERT_EQ(run.status, 0) << run.err;
  }
};

TEST_F(FourMpiRanks, CountsAreNamedByHostAndRankAndMerge) {
  launch("stat --format json -o stat.%h.%r.%p.json");
  EXPECT_EQ(shell("ls stat.$(uname -n).[0-3].[0-9]*.json | wc -l").out, "4\n");
  EXPECT_TRUE(
      contains(shell("hodo merge stat.* | tr -s ' '").out, "10,000 mem:0x10000000/8:w:u 1,000 0 4,000 3 2,500 60.0%"));
  EXPECT_TRUE(contains(shell("rm stat.*.3.*; hodo merge stat.*").err, "rank 3"));
}

TEST_F(FourMpiRanks, RecordingsMergeByFunction) {
  launch("record -c 10 -g");
  const auto job = shell("hodo merge --format json *.data").json();
  const auto& heaviest = job["events"][0]["rows"][0];
  EXPECT_TRUE(contains(heaviest["symbol"].text(), "work"));
  EXPECT_NEAR(heaviest["period"].to_double().value(), 10'000, 100) << "each CPU keeps its own part of a period";
  EXPECT_EQ(heaviest["over_ranks"]["max_at"].to_uint(), 3U);
  EXPECT_EQ(parse_unsigned(trim(shell("hodo merge --to folded *.data | awk '{ sum += $NF } END { print sum }'").out)),
            job["events"][0]["period"].to_uint());
  const auto partial = shell("rm *.3.data; echo junk >3.data; hodo merge --format json *.data").json();
  EXPECT_EQ(partial["missing_ranks"][0].to_uint(), 3U);
  EXPECT_EQ(partial["damaged_files"][0].text(), "3.data");
}

class OpenMetrics : public Merge {
 protected:
  OpenMetrics() {
    auto result = result_of_rank(0, 1);
    result.values.counts.push_back({.event = "cycles", .status = results::Status::unsupported});
    result.values.counts.push_back(exact_count("a", (1ULL << 60) + 1));
    result.regions->front().name = "say \"hi\"\\\n\xff";
    result.rows.push_back({.label = "CPU0", .values = result.values});
    result.ledger.add({"no-pmu", "none here", ""});
    save(result);
    text_ = shell("hodo export --to openmetrics -i ranks/0.json | tee metrics.txt").out;
  }
  std::string text_;
};

TEST_F(OpenMetrics, KeepsValuesWholeAndGivesNoneForTheUnknown) {
  EXPECT_TRUE(contains(text_, R"(event="a",copy="2"} 1152921504606846977)"));
  EXPECT_TRUE(contains(text_, R"(event="cycles",status="unsupported"} 0)"));
  EXPECT_FALSE(contains(text_, R"(event="cycles"})"));
  EXPECT_TRUE(contains(text_, R"(code="no-pmu")"));
}

TEST_F(OpenMetrics, PrometheusAcceptsItInBothFormats) {
  HODO_NEED_PROGRAM("promtool");
  // Importing uses the OpenMetrics parser proper, and needs a time on each sample.
  const auto run = shell(R"(set -e; hodo merge ranks -o job.json; hodo export -i job.json -o job.prom
    promtool check metrics <metrics.txt; promtool check metrics <job.prom
    sed '/^#/! s/$/ 1700000000/' metrics.txt >timed.txt
    promtool tsdb create-blocks-from openmetrics timed.txt db >/dev/null; mkdir -p db/wal; promtool tsdb dump db)");
  ASSERT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_TRUE(contains(run.out, R"(region="say \"hi\"\\\n)"));
  EXPECT_EQ(std::to_string(split(run.out, "\n").size()), trim(shell("grep -vc '^#' metrics.txt").out));
}

}  // namespace
}  // namespace hodo::merge
