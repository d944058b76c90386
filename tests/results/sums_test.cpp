#include "results/sums.hpp"

#include <gtest/gtest.h>

#include "results/distribution.hpp"
#include "results/formulas.hpp"

namespace hodo::results {
namespace {

Count counted(const char* event, std::uint64_t value) {
  Count count{.event = event};
  count.set(Amount::of(value, 100, 100));
  return count;
}

/// One call, which took `time_ns`.
Region call_in(int thread, std::uint64_t time_ns, std::vector<Count> counts, std::vector<MetricValue> metrics = {}) {
  Region region{.name = "loop", .thread = thread, .calls = 1, .time_ns = time_ns};
  region.values = {std::move(counts), std::move(metrics)};
  region.distributions = {{.event = "time", .unit = "ns", .max = time_ns, .buckets = {{time_ns, time_ns, 1}}}};
  return region;
}

StatResult result_of(std::vector<Region> regions, std::vector<MetricRecipe> recipes = {}) {
  return {.regions = std::move(regions), .recipes = std::move(recipes)};
}

TEST(RegionSums, PairCountsByNameAndWorkMetricsOutFromTheSums) {
  const auto sums = sum_over_threads(
      result_of({call_in(1, 10, {counted("a", 6), counted("b", 1)}, {{.name = "ratio", .value = 6}}),
                 call_in(2, 20, {counted("b", 3), counted("a", 2)}, {{.name = "ratio", .value = 0.67}})},
                {{.name = "other", .formula = "b"}, {.name = "ratio", .formula = "a / b"}}));
  ASSERT_EQ(sums.size(), 1U);
  EXPECT_FALSE(sums[0].thread);
  EXPECT_EQ(sums[0].calls, 2U);
  EXPECT_EQ(sums[0].values.counts.at(0).value(), 8);
  EXPECT_EQ(sums[0].values.counts.at(1).value(), 4);
  EXPECT_EQ(sums[0].values.metrics.at(0).value, 2);
  EXPECT_EQ(find_distribution(sums[0], "time")->min, 10U);
  EXPECT_EQ(find_distribution(sums[0], "time")->max, 20U);
}

TEST(RegionSums, NeverShowOneThreadsMetricAsThatOfAll) {
  const auto sums = sum_over_threads(result_of(
      {call_in(1, 10, {}, {{.name = "ratio", .value = 6}}), call_in(2, 10, {}, {{.name = "ratio", .value = 1}})}));
  EXPECT_FALSE(sums.at(0).values.metrics.at(0).value);
  EXPECT_EQ(sums.at(0).values.metrics.at(0).reason, "its formula was not saved");
}

TEST(RegionSums, AreTheSameOverRanksAsOverThreads) {
  const std::vector rows{call_in(1, 10, {counted("a", 6)}), call_in(2, 30, {counted("a", 2)}),
                         call_in(3, 20, {counted("a", 1)})};
  const Region over_threads = sum_over_threads(result_of(rows)).at(0);
  Region over_ranks;
  for (std::size_t rank = 0; rank < rows.size(); ++rank) add_rank(over_ranks, rows[rank], rank);
  for (const Region& sum : {over_threads, over_ranks}) {
    EXPECT_EQ(sum.time_ns, 60U);
    EXPECT_EQ(sum.values.counts.at(0).value(), 9);
    EXPECT_EQ(sum.distributions.at(0).p50, 20U);
  }
  EXPECT_EQ(over_ranks.time_spreads.at(0).max_at, 1U);
}

TEST(RegionSums, TakeAThreadWithNoTimedCallToBeLikeTheOthers) {
  Count unseen{.event = "a"};
  unseen.set(Amount::of(0, 1, 0));
  const Region untimed{.name = "loop", .thread = 2, .calls = 3, .values = {{unseen}}, .untimed_calls = 3};
  const Region timed = call_in(1, 1000, {counted("a", 6)});
  for (const auto& rows : {std::vector{timed, untimed}, std::vector{untimed, timed}}) {
    Region over_ranks;
    for (std::size_t rank = 0; rank < rows.size(); ++rank) add_rank(over_ranks, rows[rank], rank);
    for (const Region& sum : {sum_over_threads(result_of(rows)).at(0), over_ranks}) {
      EXPECT_EQ(sum.time_ns, 4000U);
      EXPECT_EQ(sum.values.counts.at(0).value(), 24);
      EXPECT_EQ(sum.values.counts.at(0).status, Status::estimated);
      EXPECT_NEAR(sum.values.counts.at(0).amount.coverage(), 0.25, 0.01);
    }
    EXPECT_EQ(over_ranks.time_spreads.at(0).min, 1000);
  }
  EXPECT_FALSE(sum_over_threads(result_of({untimed, untimed})).at(0).has_time());
}

TEST(Formulas, KeepTwoMetricsOfOneNameApart) {
  const std::vector<MetricRecipe> recipes{{.name = "traffic", .formula = "a"},
                                          {.name = "traffic", .formula = "a / time"}};
  Formulas formulas;
  formulas.learn(recipes);
  formulas.learn(recipes);
  EXPECT_EQ(formulas.recipes().size(), 2U);
  Values values{{counted("a", 8)}, {{.name = "traffic", .unit = "B"}, {.name = "traffic", .unit = "B/s"}}};
  formulas.evaluate(values, 2'000'000'000);
  EXPECT_EQ(values.metrics[0].value, 8);
  EXPECT_EQ(values.metrics[1].value, 4);
}

}  // namespace
}  // namespace hodo::results
