#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "pt/filters.hpp"
#include "pt/trace_builder.hpp"
#include "support/support.hpp"
#include "trace/summary/dump.hpp"

namespace hodo::pt::test {
namespace {

using hodo::test::contains;
using hodo::test::corpus_path;
using hodo::test::error_of;

std::string dump_of(Bytes bytes, Ledger& ledger) {
  std::string text;
  trace::dump_packets(
      Trace{.streams = {{.pieces = {bytes}}}}, 2, [&](std::string_view block) { text += block; }, ledger);
  return text;
}

/// In the form of the corpus's manifest: "cbr=1,fup=10,mode=2,...".
std::string packet_counts(std::string_view dump) {
  std::map<std::string, int> counts;
  for (const std::string_view line : split(dump, "\n")) {
    std::string name{split(line, " ").at(1)};
    std::replace(name.begin(), name.end(), '.', '_');
    ++counts[name.starts_with("mode") ? "mode" : name];
  }
  std::string text;
  for (const auto& [name, count] : counts) text += (text.empty() ? "" : ",") + name + "=" + std::to_string(count);
  return text;
}

TEST(Packets, CountsMatchTheTracesFromRealProcessors) {
  HODO_NEED_CORPUS();
  const std::string manifest = read_file(corpus_path("intel-pt/MANIFEST.tsv"));
  const auto lines = split(manifest, "\n");
  ASSERT_GT(lines.size(), 1U);
  for (const std::string_view line : std::span{lines}.subspan(1)) {
    const auto fields = split(line, "\t");
    const std::string trace = read_file(corpus_path("intel-pt/" + std::string{fields.at(0)}));
    Ledger ledger;
    EXPECT_EQ(packet_counts(dump_of(to_bytes(trace), ledger)), fields.at(7));
    EXPECT_FALSE(ledger.has("trace-errors")) << fields.at(0);
  }
}

TEST(Packets, DumpShowsFieldsAndResumesAfterDamage) {
  auto trace = TraceBuilder{}.raw({0x55}).sync(0xffff'ffff'8100'0000).ip(ppt_tip, 0x1234, pt_ipc_update_16).raw({0});
  trace.tnt("TNNTNNT")
      .tma(0x1235, 0x107)
      .cyc(5000)
      .packet(ppt_pip, {.pip = {0x7000, 1}})
      .disable()
      .raw({0xad, 0x06})
      .sync();
  Ledger ledger;
  EXPECT_EQ(dump_of(trace.bytes(), ledger),
            "000000000001  psb\n000000000011  mode.exec 64-bit\n000000000013  fup 0xffffffff81000000\n"
            "00000000001a  psbend\n00000000001c  tip 0xffffffff81001234\n000000000020  tnt.64 TNNTNNT\n"
            "000000000028  tma ctc=0x1235 fc=0x107\n00000000002f  cyc 0x1388\n000000000032  pip cr3=0x7000 guest\n"
            "00000000003a  tip.pgd suppressed\n00000000003b  bad\n00000000003d  psb\n00000000004d  mode.exec 64-bit\n"
            "00000000004f  psbend\n");
  EXPECT_TRUE(ledger.has("trace-errors"));
  EXPECT_TRUE(ledger.has("trace-unsynchronized"));
}

TEST(Packets, APayloadThatEndsLikeAPsbDoesNotShiftIt) {
  const auto trace = TraceBuilder{}.ip(ppt_tip, 0x8202, pt_ipc_update_16).sync();
  EXPECT_EQ(find_psb(trace.bytes()), 3U);
}

TEST(Packets, GiveTheTimeASegmentCoversWithoutCode) {
  const auto trace = TraceBuilder{}.sync(0x1000, 8000).tma(80, 0).tnt("T").mtc(12).tip(0x2000);
  const Bytes bytes = trace.bytes();
  const Segment segment = split_stream(std::span{&bytes, 1}).front();
  EXPECT_EQ(first_tsc(segment), 8000U);
  EXPECT_EQ(scan_time(segment, {true, 100, 1, 3, 0}).last, 9600U);
}

std::vector<FilterSymbol> example_symbols(std::string_view /*file*/, std::string_view name) {
  if (name == "main") return {{0x1000, 0x80, true}};
  if (name == "twin") return {{0x2000, 0x10, false}, {0x3000, 0x20, true}};
  return {};
}

TEST(FilterSyntax, TurnsSymbolsIntoTheNumbersThatTheKernelTakes) {
  const auto numbers = [](std::string_view text) { return format_filters(parse_filters(text, example_symbols)); };
  EXPECT_EQ(numbers("filter main @ /bin/x"), "filter 0x1000/0x80@/bin/x");
  EXPECT_EQ(numbers("filter main / twin #1 @/bin/x, tracestop twin #g"),
            "filter 0x1000/0x1010@/bin/x,stop 0x3000/0x20");
  EXPECT_EQ(numbers("filter 0x10/32@/a stop main / 4 @/b"), "filter 0x10/0x20@/a,stop 0x1000/0x4@/b");
}

TEST(FilterSyntax, RefusesWhatIntelPtCannotDo) {
  const auto problem = [](std::string_view text) {
    return error_of([&] { std::ignore = parse_filters(text, example_symbols); });
  };
  EXPECT_TRUE(contains(problem("start main"), "no 'start' filter"));
  EXPECT_TRUE(contains(problem("filter 0x1000"), "no size"));
  EXPECT_TRUE(contains(problem("filter twin"), "twin #1"));
  EXPECT_TRUE(contains(problem("filter main@x"), "spaces around"));
  EXPECT_TRUE(contains(problem("filter twin #2 / main"), "comes before"));
  EXPECT_TRUE(contains(problem("filter"), "missing"));
}

TEST(FilterSyntax, TracesInsideAnyRangeButNotInsideAStop) {
  const auto filters = parse_filters("filter 0x100/0x100@/a,stop 0x180/0x10@/a");
  EXPECT_FALSE(is_filtered_out(filters, "/a", 0x100));
  EXPECT_TRUE(is_filtered_out(filters, "/a", 0x180));
  EXPECT_TRUE(is_filtered_out(filters, "/a", 0x200));
  EXPECT_TRUE(is_filtered_out(filters, "/b", 0x100));
  EXPECT_FALSE(is_filtered_out({}, "/b", 0x100));
}

}  // namespace
}  // namespace hodo::pt::test
