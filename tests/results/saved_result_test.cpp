#include "results/result_json.hpp"
#include "support/support.hpp"

namespace hodo::results {
namespace {

std::string refusal_of_result(const std::string& fields) {
  return test::error_of([&] { (void)parse_result(R"({"format_version": 1, )" + fields + "}", "r.json"); });
}

TEST(SavedResult, AValueOfTheWrongKindIsNeverTakenAsAbsent) {
  const std::string count = R"("counts": [{"event": "e", "status": "counted", "value": 5)";
  EXPECT_EQ(refusal_of_result(count + "}]"), "");
  EXPECT_TRUE(test::contains(refusal_of_result(count + R"(, "scale": "0.5"}])"), R"("scale" is not a number)"));
  EXPECT_TRUE(test::contains(refusal_of_result(count + R"(, "user_only": "TRUE"}])"), "not true or false"));
  EXPECT_TRUE(test::contains(refusal_of_result(count + R"(}], "metrics": [{"name": "m", "value": "1,5"}])"),
                             R"("value" is not a number)"));
}

TEST(SavedResult, HasALimitOnWarnings) {
  std::string fields = R"("counts": [], "warnings": [{"code": "a"})";
  for (int warning = 1; warning < 10'000; ++warning) fields += R"(, {"code": "a"})";
  EXPECT_EQ(refusal_of_result(fields + "]"), "");
  EXPECT_TRUE(test::contains(refusal_of_result(fields + R"(, {"code": "a"}])"), "10,000 warnings"));
}

}  // namespace
}  // namespace hodo::results
