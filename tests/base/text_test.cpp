#include "base/text/text.hpp"

#include <random>

#include "base/io/rank.hpp"
#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

using namespace std::chrono_literals;
using Views = std::vector<std::string_view>;

TEST(TextBuffer, HexHasEveryDigitAtEveryLength) {
  for (unsigned shift = 0; shift < 64; ++shift) {
    for (const std::uint64_t value : {0xfedcba9876543210 >> shift, std::uint64_t{0x0123456789abcdef} << shift}) {
      TextBuffer out;
      out.hex(value, 9);
      EXPECT_EQ(out.view(), fmt::format("{:9x}", value));
    }
  }
}

TEST(Text, SplitsLinesHoweverTheyEnd) {
  EXPECT_EQ(split_lines("\xEF\xBB\xBF"
                        "a\r\n\r\nb\rc\nd"),
            (Views{"a", "", "b", "c", "d"}));
}

TEST(Text, ParsesOnlyWholeNumbersThatFit) {
  EXPECT_EQ(parse_unsigned("0x1F"), 31U);
  EXPECT_EQ(parse_unsigned("18446744073709551615"), UINT64_MAX);
  for (const auto* bad : {"", "0x", "12a", "-1", "18446744073709551616"}) EXPECT_FALSE(parse_unsigned(bad)) << bad;
}

TEST(Text, ParsesDurationsAndLists) {
  EXPECT_EQ(parse_duration("1.5s", 1ms), 1500ms);
  EXPECT_EQ(parse_duration("20", 1ms), 20ms);
  for (const auto* bad : {"", "s", "-1s", "3 weeks", "1e30s"}) EXPECT_FALSE(parse_duration(bad, 1s)) << bad;
  EXPECT_EQ(parse_number_list("0, 2-4"), (std::vector{0, 2, 3, 4}));
  for (const auto* bad : {"3-1", "a", "0-99999999"}) EXPECT_FALSE(parse_number_list(bad)) << bad;
}

TEST(Text, SuggestsCloseNames) {
  const std::vector<std::string> names{"cycles", "instructions", "branches"};
  EXPECT_EQ(closest_names("INSTRUCTOINS", names), std::vector<std::string>{"instructions"});
  EXPECT_TRUE(closest_names("zzz", names).empty());
}

TEST(Escape, AnyBytesSurviveJsonAsValidText) {
  std::mt19937 random{1};
  constexpr std::string_view alphabet = "</!\"\\\n\x01 a\xC3\xA9\xE2\x82\xAC\xED\xA0\xF4\x90\xFF";
  for (int round = 0; round < 500; ++round) {
    std::string name;
    for (auto left = random() % 12; left > 0; --left) name += alphabet[random() % alphabet.size()];
    TextBuffer out;
    JsonWriter{out}.begin_object().field("name", name).end();
    EXPECT_EQ(JsonValue::parse(out.view(), "test")["name"].text(), valid_utf8(name));
    EXPECT_FALSE(test::contains(out.view(), "</"));
  }
}

TEST(Escape, CsvHasNumbersButNoFormulas) {
  TextBuffer out;
  for (const char* field : {"=1+2", "@a", "-a+1", "+1+1", "-1.5e-3", "+20%", "-", "a\x1b\xc2\x9b"}) {
    append_csv_field(out, field);
    out.append(' ');
  }
  EXPECT_EQ(out.view(), "'=1+2 '@a '-a+1 '+1+1 -1.5e-3 +20% - a?? ");
}

TEST(Escape, NamesStayTextInCsvXmlAndTerminals) {
  TextBuffer out;
  append_csv_field(out, "a,\"b\"");
  append_xml_text(out, "<a&'>");
  EXPECT_EQ(out.view(), "\"a,\"\"b\"\"\"&lt;a&amp;&#39;&gt;");
  EXPECT_EQ(printable("\x1b[2J\xC2\x9Bé"), "?[2J?é");
}

TEST(Json, RefusesDeepNestingByName) {
  const auto error = test::error_of([] { (void)JsonValue::parse(std::string(100'000, '['), "deep.json"); });
  EXPECT_TRUE(test::contains(error, "deep.json"));
  EXPECT_TRUE(test::contains(error, "limit of 64"));
}

TEST(Rank, ExpandsFileNames) { EXPECT_EQ(expand_file_name("%h.%r.100%%.%x%", {"node", 7}), "node.7.100%.%x%"); }

std::string json_error(const std::string& text) {
  return test::error_of([&] { (void)JsonValue::parse(text, "f.json"); });
}

TEST(Json, NamesTheUsualSlips) {
  EXPECT_TRUE(test::contains(json_error("{\"a\": 1,\r\n}"), "trailing comma"));
  EXPECT_TRUE(test::contains(json_error("[1, 2, ]"), "trailing comma"));
  EXPECT_TRUE(test::contains(json_error("{“a”: 1}"), "straight double quotes"));
  EXPECT_TRUE(test::contains(json_error("{'a': 1}"), "straight double quotes"));
  EXPECT_TRUE(test::contains(json_error("{\"a\":\u00A01}"), "non-breaking"));
  EXPECT_TRUE(test::contains(json_error("{\"a\":"), "whole"));
  EXPECT_EQ(JsonValue::parse("// Mine.\n[7 /* Seven. */]", "f.json")[0].to_uint(), 7U);
}

TEST(Json, KeepsItsLimits) {
  EXPECT_EQ(json_error(std::string(64, '[') + std::string(64, ']')), "");
  EXPECT_TRUE(test::contains(json_error(std::string(65, '[') + std::string(65, ']')), "limit of 64"));
  std::string zeros = "0,";
  while (zeros.size() <= 40'000'000) zeros += zeros;
  EXPECT_TRUE(test::contains(json_error("[" + zeros + "0]"), "limit of 20,000,000 values"));
}

TEST(Text, ListsUpTo65536Numbers) {
  EXPECT_EQ(parse_number_list("0-65535").value().size(), 65'536U);
  EXPECT_FALSE(parse_number_list("0-65535,7"));
}

}  // namespace
}  // namespace hodo
