#include "base/text/typed_table.hpp"

#include <string>

#include "base/text/text.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

constexpr TypedColumn number_and_name[] = {{"number", "count"}, {"full name"}};

/// Refuses a row whose first column is no number.
std::string table_rows(std::string_view text, bool spaces_separate) {
  std::string rows;
  read_typed_table(text, "t.csv", {number_and_name, spaces_separate}, [&](const TypedRow& row) {
    if (!parse_unsigned(row.plain(0))) throw Error{"'" + row.plain(0) + "' is no number", "", "write one"};
    rows += row.plain(0) + "=" + row.verbatim(1) + "|";
  });
  return rows;
}

TEST(TypedTable, IsTheSameHoweverItWasSaved) {
  for (const char* text : {"1,\"a, b\"\n2,c", "\uFEFF1;a, b\r\n2;c\r\n", "1\ta, b\r2\tc\t\t\r",
                           "\"1\" , \"a, b\",,\n,,,\n\"\",\"\"\n\n2,c",
                           "\u00A01\u200B;\u00A0a, b\u00A0\n# A remark, with a comma\n\"# Another\",\n2;c",
                           "sep=;\nMy table;;\n\nNUMBER;Full_Name\n1;a, b\nnumber;full name\n2;c",
                           "full_name\tcount\n\"a, b\"\t1\nc\t2", ",Count,Note,Full Name\n,1,first,\"a, b\"\n,2,,c"}) {
    for (const bool spaces_separate : {false, true}) {
      EXPECT_EQ(table_rows(text, spaces_separate), "1=a, b|2=c|") << text << spaces_separate;
    }
  }
}

TEST(TypedTable, GivesTheLastCellTheRestWhereSpacesSeparate) {
  for (const char* text : {"1 a,  b", "  1\t\t a,  b ", "1\u00A0a,  b", "1,a,  b,", "1 \"a,  b\""}) {
    EXPECT_EQ(table_rows(text, true), "1=a,  b|") << text;
  }
}

TEST(TypedTable, KeepsTheCharactersOfAVerbatimCell) {
  EXPECT_EQ(table_rows("1 a\u3000b–c", true), "1=a\u3000b–c|");
  EXPECT_EQ(table_rows(R"(1,"say ""so""")", false), "1=say \"so\"|");
}

TEST(TypedTable, NamesTheFirstLineAtFaultUnlessItIsAHeading) {
  const auto error = [](const std::string& text) { return test::error_of([&] { table_rows(text, false); }); };
  EXPECT_EQ(error("1,a\n\nx,b\ny,c"), "cannot read 't.csv': line 3: 'x' is no number; write one");
  EXPECT_TRUE(test::contains(error("number,full name\nx,b\nnumber,full name"), "line 2: 'x'"));
  EXPECT_TRUE(test::contains(error("size,name\n1,a"), "line 1: 'size'")) << "other titles may mean another order";
  std::string prose;
  for (int line = 0; line < 20; ++line) prose += "words\n";
  EXPECT_EQ(error(prose + "number,full name"), "");
  EXPECT_TRUE(test::contains(error(prose + "words\nnumber,full name"), "line 1: 'words'"));
  EXPECT_TRUE(test::contains(error({"\xFF\xFE"
                                    "1\0",
                                    4}),
                             "UTF-16"));
}

}  // namespace
}  // namespace hodo
