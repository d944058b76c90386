#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "diff/functions.hpp"
#include "diff/results.hpp"
#include "support/support.hpp"

namespace hodo::test {
namespace {

using diff::Comparison;
using diff::EventWeights;
using Runs = std::vector<EventWeights>;

constexpr diff::Gate gate{.percent = 5};

/// Makes runs of a program whose functions take the given numbers of samples, on a machine with some noise.
struct Simulator {
  double machine_noise = 0.03;
  double own_noise = 0.02;
  std::mt19937 random{5};

  Runs runs(std::size_t count, const std::vector<double>& samples) {
    Runs made(count, {"cpu-clock", "ns"});
    for (auto& run : made) {
      const double slowness = std::exp(std::normal_distribution{0.0, machine_noise}(random));
      for (std::size_t index = 0; index < samples.size(); ++index) {
        const double mean = samples[index] * slowness * std::exp(std::normal_distribution{0.0, own_noise}(random));
        const auto seen = static_cast<double>(std::poisson_distribution{mean}(random));
        run.functions.push_back({fmt::format("f{}", index), "app", {seen, seen}});
      }
    }
    return made;
  }
};

Comparison compare_runs(const Runs& before, const Runs& after) {
  Comparison comparison;
  diff::compare_functions(before, after, comparison);
  return comparison;
}

const diff::Row& row_named(const Comparison& comparison, std::string_view name, std::string_view event = {}) {
  const auto found = std::find_if(comparison.rows.begin(), comparison.rows.end(), [&](const diff::Row& row) {
    return row.name == name && (event.empty() || row.event == event);
  });
  return comparison.rows.at(static_cast<std::size_t>(found - comparison.rows.begin()));
}

std::vector<double> long_tailed_program() {
  std::vector<double> samples;
  for (int rank = 1; rank <= 60; ++rank) samples.push_back(8000.0 / rank);
  return samples;
}

TEST(Gate, RarelyFiresOnIdenticalRunsHoweverManyFunctionsThereAre) {
  Simulator simulator;
  const auto program = long_tailed_program();
  for (const std::size_t runs : {1U, 3U}) {
    int fired = 0;
    for (int pair = 0; pair < 200; ++pair) {
      const auto before = simulator.runs(runs, program);
      fired += compare_runs(before, simulator.runs(runs, program)).failures(gate).empty() ? 0 : 1;
    }
    EXPECT_LE(fired, 6) << runs << " a side";
  }
}

TEST(Gate, CatchesAFunctionThatDoesAFifthMoreWork) {
  Simulator simulator;
  for (const auto& [runs, least] : {std::pair{1U, 70}, std::pair{3U, 95}}) {
    int caught = 0;
    for (int pair = 0; pair < 100; ++pair) {
      const auto before = simulator.runs(runs, {4000, 4000, 4000, 4000});
      caught +=
          gate.is_failed_by(row_named(compare_runs(before, simulator.runs(runs, {4800, 4000, 4000, 4000})), "f0"));
    }
    EXPECT_GE(caught, least) << runs << " a side";
  }
}

TEST(Gate, SeveralRunsRevealAMachineThatIsNoisierThanAssumed) {
  Simulator simulator{.machine_noise = 0.15, .own_noise = 0.1};
  const auto fired = [&](std::size_t runs) {
    int count = 0;
    for (int pair = 0; pair < 100; ++pair) {
      const auto before = simulator.runs(runs, {4000, 4000, 4000});
      count += compare_runs(before, simulator.runs(runs, {4000, 4000, 4000})).failures(gate).empty() ? 0 : 1;
    }
    return count;
  };
  EXPECT_GT(fired(1), 15);
  EXPECT_LE(fired(8), 8);
}

TEST(Gate, DoesNotBlameAFunctionBecauseTheOthersGotFaster) {
  const auto run = [](double others) {
    return Runs{{"cpu-clock", "ns", {{"same", "app", {1000}}, {"a", "app", {others}}, {"b", "app", {others}}}}};
  };
  const auto comparison = compare_runs(run(1000), run(600));
  EXPECT_FALSE(row_named(comparison, "same").significant);
  EXPECT_TRUE(row_named(comparison, "a").significant);
  EXPECT_TRUE(comparison.failures(gate).empty());
}

TEST(Gate, FailsOnNewCodeUnlessItIsTiny) {
  const Runs before{{"instructions", "", {{"main", "app", {1e6}}}}};
  const Runs after{{"instructions", "", {{"main", "app", {1e6}}, {"big", "app", {3e4}}, {"tiny", "app", {3e3}}}}};
  const auto comparison = compare_runs(before, after);
  EXPECT_EQ(row_named(comparison, "big").change_percent(), std::nullopt);
  EXPECT_TRUE(row_named(comparison, "tiny").significant);
  EXPECT_EQ(comparison.failures(gate), std::vector{&row_named(comparison, "big")});
}

TEST(Gate, JudgesARenamedFunctionAgainstItsFormerSelf) {
  const auto compare = [](double renamed) {
    return compare_runs({{"instructions", "", {{"main", "app", {1e6}}, {"compress", "app", {5e5}}}}},
                        {{"instructions", "", {{"main", "app", {1e6}}, {"deflate", "app", {renamed}}}}});
  };
  const auto same = compare(5.01e5);
  EXPECT_EQ(row_named(same, "deflate").predecessor->name, "compress");
  EXPECT_TRUE(same.failures(gate).empty());
  for (const double grown : {5.5e5, 2e6}) EXPECT_TRUE(gate.is_failed_by(row_named(compare(grown), "deflate")));
}

TEST(Functions, ABinaryThatLostItsSymbolsIsComparedWhole) {
  const auto comparison = compare_runs({{"cpu-clock", "ns", {{"", "app", {600}}, {"", "app", {400}}}}},
                                       {{"cpu-clock", "ns", {{"parse", "app", {1000}}}}});
  EXPECT_EQ(row_named(comparison, "[app]").change(), 0);
  EXPECT_TRUE(comparison.failures(gate).empty());
  EXPECT_TRUE(comparison.fails(gate));
  EXPECT_TRUE(comparison.ledger.has("diff-unnamed-binary"));
}

TEST(Functions, WaitingThatWasZeroHasNotLostItsName) {
  const auto comparison =
      compare_runs({{"off-cpu", "ns", {{"[waiting]", "", {0}}}}}, {{"off-cpu", "ns", {{"[waiting]", "", {1e9}}}}});
  EXPECT_EQ(row_named(comparison, "[waiting]").change(), 1e9);
  EXPECT_TRUE(comparison.ledger.empty());
}

TEST(Noise, MarginsFollowTheNormalAndStudentsDistribution) {
  EXPECT_NEAR(diff::judge({{{0, 0.5}}, {{0, 0.5}}}, {}, 0.05).margin, 1.960, 0.001);
  // Four runs a side that scatter as was assumed have a variance of 1, and 10 degrees of freedom in all.
  const double step = std::sqrt(0.75);
  const std::vector<diff::Reading> side{{step}, {-step}, {step}, {-step}};
  EXPECT_NEAR(diff::judge({side, side}, {.absolute = 1}, 0.01).margin / std::sqrt(0.5), 3.169, 0.03);
}

std::string saved_count(std::string_view event, std::uint64_t value) {
  return fmt::format(R"({{"event": "{0}", "status": "counted", "value": {1}, "raw": {1}, "unit": "",
                         "time_enabled_ns": 9, "time_running_ns": 9}})",
                     event, value);
}

std::string saved_result(const std::string& counts, std::uint64_t faults_in_each_thread) {
  const auto region = [&](int thread) {
    return fmt::format(R"({{"name": "parse", "thread": {}, "calls": 1, "items": 0, "counts": [{}], "metrics": []}})",
                       thread, saved_count("page-faults", faults_in_each_thread));
  };
  return fmt::format(R"({{"format_version": 1, "counts": [{}], "metrics": [], "regions": [{}, {}], "warnings": []}})",
                     counts, region(1), region(2));
}

TEST(Results, AreComparedByEventAndByRegionSummedOverThreads) {
  const TempDir folder;
  const auto before = saved_result(
      saved_count("page-faults", 1000) + "," + saved_count("cs", 10) + "," + saved_count("cycles", 7), 100);
  const auto after = saved_result(saved_count("cs", 14) + "," + saved_count("page-faults", 1003), 120);
  const auto comparison = diff::compare_results({{folder.write("old", before)}, {folder.write("new", after)}});
  EXPECT_EQ(row_named(comparison, "page-faults").change(), 3);
  EXPECT_EQ(row_named(comparison, "parse", "page-faults").change(), 40);
  EXPECT_EQ(comparison.failures(gate), std::vector{&row_named(comparison, "parse", "page-faults")});
  EXPECT_EQ(row_named(comparison, "cycles").after, std::nullopt);
  EXPECT_TRUE(comparison.ledger.has("diff-not-compared"));
}

}  // namespace
}  // namespace hodo::test
