#include "base/text/display.hpp"

#include <clocale>
#include <cstdlib>

#include "support/support.hpp"

namespace hodo {
namespace {

TEST(Display, CountsColumnsAndNotCharacters) {
  EXPECT_EQ(display_width("main"), 4U);
  EXPECT_EQ(display_width("größe…"), 6U);
  EXPECT_EQ(display_width("解析する한"), 10U);
  EXPECT_EQ(display_width("e\u0301\u200B"), 1U);
  EXPECT_EQ(display_width("🔥𠀀"), 4U);
  EXPECT_EQ(display_width("\x80\xE8\xA7"), 3U) << "each stray byte is shown as U+FFFD";
  EXPECT_EQ(padding_for("解析", 5), 1U);
  EXPECT_EQ(padding_for("解析", 3), 0U);
}

TEST(Display, NeitherNeedsNorChangesTheProgramsLocale) {
  ASSERT_EQ(MB_CUR_MAX, 1U);
  EXPECT_EQ(display_width("解"), 2U);
  EXPECT_EQ(MB_CUR_MAX, 1U);
  EXPECT_EQ(::uselocale(nullptr), LC_GLOBAL_LOCALE);
}

TEST(Display, CutsBetweenCharactersAndKeepsTheirMarks) {
  EXPECT_EQ(fit_width("解析する", 8), "解析する");
  EXPECT_EQ(fit_width("解析する", 7), "解析す…");
  EXPECT_EQ(fit_width("解析する", 6), "解析…");
  EXPECT_EQ(fit_width("🔥", 1), "…");
  EXPECT_EQ(fit_width("🔥", 0), "");
  EXPECT_EQ(fit_width("abe\u0301", 3), "abe\u0301");
  EXPECT_EQ(fit_width("ae\u0301cd", 3), "ae\u0301…");
}

TEST(Display, WrapsByColumns) {
  TextBuffer out;
  append_wrapped(out, "解析 する e\u0301e\u0301e\u0301", 0, 8);
  EXPECT_EQ(out.view(), "解析\nする e\u0301e\u0301e\u0301\n");
}

TEST(Display, FitsTheWidestTextColumnToTheTerminal) {
  Table table{{{"n", Table::Align::right}, {"name"}}};
  table.add_row({with_commas(1234), "a-rather-long-function-name"});
  TextBuffer out;
  table.write_text(out, 20);
  EXPECT_EQ(out.view(), "    n  name\n1,234  a-rather-lon…\n");
}

TEST(Display, AlignsATableOfAnyScript) {
  Table table{{{"name"}, {"回数", Table::Align::right}}};
  for (const char* name : {"解析解析解析解析", "cafe\u0301", "🔥"}) table.add_row({name, "7"});
  TextBuffer out;
  table.write_text(out, 16);
  EXPECT_EQ(out.view(),
            "name        回数\n"
            "解析解析…      7\n"
            "cafe\u0301           7\n"
            "🔥             7\n");
}

}  // namespace
}  // namespace hodo
