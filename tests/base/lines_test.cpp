#include "base/text/lines.hpp"

#include "support/support.hpp"

namespace hodo {
namespace {

TEST(LineReader, NumbersLinesWhateverEndsThem) {
  std::string seen;
  for (LineReader lines{"\xEF\xBB\xBFone\r\n\rthree\n\r\nfive\rsix"}; const auto line = lines.next();) {
    seen += std::to_string(lines.number()) + std::string{*line} + '|';
  }
  EXPECT_EQ(seen, "1one|2|3three|4|5five|6six|");
}

TEST(FieldReader, GivesTheSameFieldsForEverySeparator) {
  for (const char* line :
       {"10 20 f(a, b)", "  10\t\t20 \"f(a, b)\"\t", "10,20,\"f(a, b)\",,", "\"10\" ; \"20\" ; f(a, b) ;"}) {
    FieldReader fields{line};
    EXPECT_EQ(fields.next(), "10") << line;
    EXPECT_EQ(fields.next(), "20") << line;
    EXPECT_EQ(fields.rest(), "f(a, b)") << line;
  }
}

TEST(FieldReader, KeepsPunctuationThatSeparatesNothing) {
  FieldReader fields{"10 2,0 Ljava/lang/String;"};
  fields.next();
  EXPECT_EQ(fields.next(), "2,0");
  EXPECT_EQ(fields.rest(), "Ljava/lang/String;");
}

TEST(FieldReader, KnowsEmptyRowsAndComments) {
  for (const char* line : {"", " \t", ",,,", "; ;", "# note", "\"# one, two\",,"}) {
    EXPECT_TRUE(FieldReader{line}.says_nothing()) << line;
  }
  EXPECT_FALSE(FieldReader{",1"}.says_nothing());
}

}  // namespace
}  // namespace hodo
