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

TEST(TakeWord, SplitsAtSpacesAndTabsAlone) {
  std::string_view line = " 1,0\t \"a b\"; ";
  EXPECT_EQ(take_word(line), "1,0");
  EXPECT_EQ(line, "\"a b\"; ");
  EXPECT_EQ(take_word(line), "\"a");
  EXPECT_EQ(take_word(line), "b\";");
  EXPECT_EQ(take_word(line), "");
}

}  // namespace
}  // namespace hodo
