#include "toy/toy_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::test {

std::vector<std::vector<std::string>> words_of_lines(std::string_view text) {
  std::vector<std::vector<std::string>> lines;
  for (const auto line : split(text, "\n")) {
    const auto words = split(line, " \t");
    lines.emplace_back(words.begin(), words.end());
  }
  return lines;
}

::testing::AssertionResult same_words(std::string_view expected, std::string_view actual) {
  const auto wanted = words_of_lines(expected);
  const auto got = words_of_lines(actual);
  if (wanted.empty()) return ::testing::AssertionFailure() << "there is nothing to compare with";
  const auto [left, right] = std::mismatch(wanted.begin(), wanted.end(), got.begin(), got.end());
  if (left == wanted.end() && right == got.end()) return ::testing::AssertionSuccess();
  const auto show = [](auto at, auto end) { return at == end ? "the end" : fmt::format("{}", fmt::join(*at, " ")); };
  return ::testing::AssertionFailure() << "at line " << left - wanted.begin() + 1 << " expected\n  "
                                       << show(left, wanted.end()) << "\nbut got\n  " << show(right, got.end());
}

std::string warning_in(const JsonValue& result, std::string_view code) {
  for (const JsonValue& warning : result["warnings"].items()) {
    if (warning["code"].text() == code) return warning["message"].text();
  }
  return {};
}

}  // namespace hodo::test
