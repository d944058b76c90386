#include "base/ledger.hpp"

#include <gtest/gtest.h>

#include "base/text/json_value.hpp"
#include "base/text/json_writer.hpp"

namespace hodo {
namespace {

const Finding lost{"lost-samples",
                   "'{subject}' lost {count} of {total:sample} ({share}): {detail}",
                   "try again",
                   {.subject = "{count}", .count = 1'000, .total = 4'000, .detail = "full {}"}};

JsonValue saved(const Ledger& ledger) {
  TextBuffer text;
  JsonWriter{text}.begin_result().end_result(ledger);
  return JsonValue::parse(text.view(), "saved")["warnings"];
}

TEST(Finding, IsWordedFromItsFiguresAndLeavesBracesInNamesAlone) {
  EXPECT_EQ(lost.message(), "'{count}' lost 1,000 of 4,000 samples (25.00%): full {}");
  Finding later = lost;
  later.facts.count = later.facts.total = 1;
  later.origin = "rank 2";
  EXPECT_EQ(later.message(), "rank 2: '{count}' lost 1 of 1 sample (100.00%): full {}");
}

TEST(Ledger, GivesSubjectCountAndTotalInJsonOrNullWhereNoneApplies) {
  Ledger ledger;
  ledger.add(lost);
  ledger.add({"no-samples", "there are none", ""});
  const JsonValue warnings = saved(ledger);
  EXPECT_EQ(warnings[0]["subject"].text(), "{count}");
  EXPECT_EQ(warnings[0]["count"].to_uint(), 1'000U);
  EXPECT_EQ(warnings[0]["total"].to_uint(), 4'000U);
  ASSERT_EQ(warnings[1].items().size(), 6U);
  for (const char* key : {"subject", "count", "total"}) EXPECT_TRUE(warnings[1][key].is_null()) << key;
}

TEST(Ledger, KnowsAFindingAgainThatWasSavedAndReadBack) {
  Ledger ledger;
  ledger.add(lost);
  const Finding again = Finding::from_json(saved(ledger)[0]);
  EXPECT_EQ(again.facts.count, 1'000U);
  ledger.add(again);
  EXPECT_EQ(ledger.findings().size(), 1U);
}

}  // namespace
}  // namespace hodo
