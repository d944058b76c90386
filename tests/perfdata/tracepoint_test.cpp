#include <csignal>

#include "base/io/files.hpp"
#include "perfdata/tracepoint_guard.hpp"
#include "perfdata/tracepoint_printer.hpp"
#include "support/support.hpp"
#include "support/tracing_data.hpp"

namespace hodo::perfdata {
namespace {

/// What is printed for a payload with each of `counts` in turn, separated by semicolons.
std::string printed_by(const std::string& print_format, const std::vector<std::uint32_t>& counts) {
  const auto data = test::tracing_data_of(
      "name: toy\nID: 7\nformat:\n"
      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
      "\tfield:unsigned int count;\toffset:4;\tsize:4;\tsigned:0;\n"
      "\tfield:u8 bytes[4];\toffset:8;\tsize:4;\tsigned:0;\n\n"
      "print fmt: " +
      print_format + "\n");
  TracepointPrinter printer{data.bytes()};
  TextBuffer text;
  for (const std::uint32_t count : counts) {
    const std::array<std::uint32_t, 3> payload{7, count, 0x04030201};
    printer.print(text, 7, bytes_of(payload));
    text.append(';');
  }
  return std::string{text.view()};
}

TEST(TracepointPrinter, GivesTheFieldsWhereAFormatWouldDivideByZero) {
  EXPECT_EQ(printed_by(R"("%u", 12 / REC->count)", {4, 0, 3}), "3;[not formatted] count=0;4;");
  EXPECT_EQ(printed_by(R"("%u", REC->count % 4)", {7}), "3;");
  EXPECT_EQ(printed_by(R"("%u", REC->count > 5 ? REC->count / 0 : 1)", {1, 6}),
            "[not formatted] count=1;[not formatted] count=6;");
}

TEST(TracepointPrinter, GivesTheFieldsWhereAFormatWouldReadTooFar) {
  EXPECT_EQ(printed_by(R"("%s", __print_hex(REC->bytes, REC->count))", {2, 2'000'000'000}),
            "01 02;[not formatted] count=2000000000;");
  EXPECT_EQ(printed_by(R"("%s", __print_array(REC->bytes, REC->count, 1))", {2'000'000'000}),
            "[not formatted] count=2000000000;");
}

TEST(TracepointPrinter, OutlivesADescriptionThatCrashesTheLibrary) {
  // libtraceevent 1.7 follows a null pointer in each.
  for (const char* name : {"null-token-1", "null-token-2"}) {
    const auto input = read_file(test::source_path("tests/fuzz/seeds/tracepoint/") + name);
    const auto data = test::tracing_data_of(text_before_nul(to_bytes(input)));
    TracepointPrinter printer{data.bytes()};
    TextBuffer text;
    printer.print(text, 7, bytes_of(std::array<std::uint64_t, 8>{7}));
    EXPECT_EQ(text.view(), "[damaged description]") << name;
  }
  EXPECT_TRUE(survives([] {}));
  EXPECT_FALSE(survives([] { std::raise(SIGSEGV); }));
}

}  // namespace
}  // namespace hodo::perfdata
