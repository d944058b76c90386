#include "trace/input/raw_maps.hpp"

#include <fmt/core.h>

#include "support/support.hpp"

namespace hodo::trace {
namespace {

std::string mappings_in(std::string_view text) {
  std::string listed;
  for (const RawMapping& mapping : parse_raw_maps(text, "maps")) {
    listed += fmt::format("{:x} {:x} {:x} [{}]", mapping.address, mapping.size, mapping.offset, mapping.path);
  }
  return listed;
}

TEST(RawMaps, AreTheSameAsASpreadsheetSavesThem) {
  for (const char* text : {"Address,Size,Offset,Path\r\n0x1000,1E5,20,\"my, code\"\r\n,,,\r\n",
                           "start;length;file offset;file;\n1000;1e5;20;my, code;\n", "1000\t1e5\t20\t\"my, code\"\t\r",
                           "1000 1e5 20 \"my, code\"", "1000\u00A01e5\t\t20 my, code",
                           "My run-2 maps\nsize\taddress\tfile offset\tpath\n1e5\t1000\t20\tmy, code",
                           "1000-11E5 R-XP 20 08:01 42 my, code"}) {
    EXPECT_EQ(mappings_in(text), "1000 1e5 20 [my, code]") << text;
  }
}

TEST(RawMaps, ThatCouldBeMisreadAreRefusedWithTheLineAndTheCause) {
  const auto expect = [](const std::string& line, std::string_view cause) {
    const auto error = test::error_of([&] { return mappings_in("# code\n" + line); });
    EXPECT_TRUE(test::contains(error, "'maps': line 2"));
    EXPECT_TRUE(test::contains(error, cause));
  };
  expect("1000\t1.00E+05\t0\tcode", "its size, '1.00E+05', is not a number in hex");
  expect("1,000 5 0 code", "its size, '000 5 0 code'");
  expect("len,addr,off,name", "its address, 'len'");
  expect("1000 5 0", "no path");
  expect("1000-2000 r-xp 0 code", "/proc/PID/maps");
  expect("1000-2000 5 0 0 0 code", "/proc/PID/maps");
  expect("ffffffffffffffff 2 0 code", "past the last address");
}

TEST(RawMaps, HaveALimit) {
  std::string text;
  for (int page = 1; page <= 100'000; ++page) text += std::to_string(page) + "000 5 0 c\n";
  EXPECT_EQ(parse_raw_maps(text, "maps").size(), 100'000U);
  EXPECT_TRUE(
      test::contains(test::error_of([&] { return mappings_in(text + "0 5 0 c"); }), "limit of 100,000 mappings"));
}

}  // namespace
}  // namespace hodo::trace
