#include <gtest/gtest.h>

#include <cmath>

#include "results/confidence.hpp"
#include "results/count.hpp"

namespace hodo::results {
namespace {

TEST(Amount, ScalesWithoutOverflowAndEachPartByItsOwnTime) {
  EXPECT_EQ(Amount::of(1ULL << 61, 1ULL << 42, 1ULL << 41).estimate, 1ULL << 62);
  Amount sum = Amount::of(100, 100, 100);
  EXPECT_EQ((sum += Amount::of(10, 100, 10)).estimate, 200U);
  EXPECT_EQ((sum += Amount::of(0, 200, 0)).estimate, 400U) << "a part that never ran is taken to be like the rest";
}

TEST(Spread, GivesStudentsIntervalAndTheImbalance) {
  Spread spread;
  for (const double value : {2, 4, 4, 4, 5, 5, 7, 9}) spread.add(1e12 + value, 0);
  EXPECT_NEAR(spread.margin_95().value(), 1.7875, 0.001);
  Spread many;
  for (int i = 0; i < 31; ++i) many.add(i, 0);
  EXPECT_NEAR(*many.margin_95() * std::sqrt(31) / *many.standard_deviation(), 2.042, 0.001);
  EXPECT_EQ(many.imbalance(), 1);

  Spread padded = many;
  padded.add_zeros(3, 7);
  for (int i = 0; i < 3; ++i) many.add(0, 7);
  EXPECT_NEAR(*padded.standard_deviation(), *many.standard_deviation(), 1e-9);
}

TEST(Confidence, LimitsAreThoseOfTheTables) {
  EXPECT_NEAR(normal_limit(0.05), 1.960, 0.001);
  EXPECT_NEAR(student_limit(0.05, 1), 12.706, 0.001);
  EXPECT_NEAR(student_limit(0.05, 2), 4.303, 0.001);
  EXPECT_NEAR(student_limit(0.001, 5), 6.869, 0.001);
  EXPECT_NEAR(student_limit(0.01, 10), 3.169, 0.001);
  EXPECT_NEAR(student_limit(0.001, 120), 3.373, 0.001);
  EXPECT_NEAR(student_limit(0.05, 1000), 1.962, 0.001);
}

TEST(Confidence, LimitsFallSmoothlyWithTheFreedom) {
  for (std::uint64_t freedom = 400; freedom < 600; ++freedom) {
    EXPECT_NEAR(student_limit(1e-6, freedom) - student_limit(1e-6, freedom + 1), 0.0005, 0.0005) << freedom;
  }
}

}  // namespace
}  // namespace hodo::results
