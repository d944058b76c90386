// The small parts of reading a trace, each on its own.

#include <random>

#include "support/support.hpp"
#include "toy/toy_program.hpp"
#include "toy/toy_tracer.hpp"
#include "trace/input/itrace.hpp"
#include "trace/input/overlap.hpp"
#include "trace/input/trace_info.hpp"
#include "trace/samples/thread_stack.hpp"

namespace hodo::trace {
namespace {

using test::contains;
using test::error_of;
using test::pack;
using PeriodUnit = ItraceOptions::PeriodUnit;

TEST(Itrace, PeriodsTakeEveryUnit) {
  const auto period = [](const char* letters) {
    const ItraceOptions options = parse_itrace(letters);
    return std::pair{options.period, options.period_unit};
  };
  EXPECT_EQ(period("i"), std::pair(std::uint64_t{100'000}, PeriodUnit::nanoseconds));
  EXPECT_EQ(period("i1000i"), std::pair(std::uint64_t{1000}, PeriodUnit::instructions));
  EXPECT_EQ(period("i7tb"), std::pair(std::uint64_t{7}, PeriodUnit::ticks));
  EXPECT_EQ(period("i2ms"), std::pair(std::uint64_t{2'000'000}, PeriodUnit::nanoseconds));
  EXPECT_EQ(period("i2us"), std::pair(std::uint64_t{2'000}, PeriodUnit::nanoseconds));
  EXPECT_EQ(period("bi25"), std::pair(std::uint64_t{25}, PeriodUnit::nanoseconds));
}

TEST(Itrace, SpacesCommasAndOtherTracesLettersChangeNothing) {
  EXPECT_EQ(parse_itrace("i 10 us, g 32 ,l,s 5, e -o"), parse_itrace("i10usg32ls5e-o"));
  EXPECT_EQ(parse_itrace("bfmtaMoA"), parse_itrace("b"));
  EXPECT_TRUE(parse_itrace("d+a-e+ob").branches);
}

TEST(Itrace, MistakesAreNamed) {
  for (const auto& [letters, part] :
       std::initializer_list<std::pair<const char*, const char*>>{{"bk", "'k' is not"},
                                                                  {"i100b", "no unit"},
                                                                  {"i5m", "no unit"},
                                                                  {"g0", "1 to 1024"},
                                                                  {"l1025", "1 to 1024"},
                                                                  {"s", "no number"},
                                                                  {"e-", "no flag"},
                                                                  {"i99999999999999999999", "too large"},
                                                                  {"i99999999999999ms", "too long"}}) {
    EXPECT_TRUE(contains(error_of([&, text = letters] { return parse_itrace(text); }), part));
  }
}

TEST(TscConversion, WrapsAsTheKernelDoes) {
  const TscConversion clock{31, 1789569706, 18446744041015200657U};
  EXPECT_EQ(raw(clock.to_time(808'741'436'461)), 641'256'845'840U);
  EXPECT_NEAR(static_cast<double>(clock.to_tsc(Timestamp{641'256'845'840})), 808'741'436'461, 2);
}

TEST(TraceInfo, OldRecordsEndEarlyAndTheNominalRatioIsThenDerived) {
  const std::string oldest =
      pack(1U, 0U, std::array<std::uint64_t, 10>{6, 31, (1U << 31) / 3, 0, 1, 0x400, 0x800, 3, 0, 1});
  const TraceInfo info = parse_trace_info(to_bytes(oldest));
  EXPECT_EQ(info.nominal_ratio, 30U);
  EXPECT_EQ(info.khz_per_ratio, 100'000U);
  EXPECT_EQ(info.mtc_period_mask, 0U);

  const std::string newest = oldest + pack(std::array<std::uint64_t, 7>{0x200, 0x3c000, 100, 2, 2, 12, 8}) +
                             "stop 1/2" + pack(std::uint64_t{0}, std::uint64_t{1});
  EXPECT_EQ(parse_trace_info(to_bytes(newest)).filter, "stop 1/2");
  EXPECT_EQ(parse_trace_info(to_bytes(newest)).mtc_period_mask, 0x3c000U);
  EXPECT_TRUE(contains(error_of([&] { return parse_trace_info(to_bytes(oldest).first(40)); }), "too short"));
  EXPECT_TRUE(
      contains(error_of([&] { return parse_trace_info(to_bytes(newest).first(newest.size() - 20)); }), "filter"));
}

TEST(Overlap, AnyTwoWindowsJoinWithNoByteTwiceOrAreKnownToBeApart) {
  for (const bool timed : {true, false}) {
    std::mt19937 random{7};
    test::ToyTracer tracer{timed, false, 100};
    // The counter's 56 bits wrap on the way.
    tracer.sleep_until((std::uint64_t{1} << 56) - 9000);
    while (tracer.bytes().size() < 6000) {
      tracer.advance(10);
      tracer.address(ppt_tip, 0x400000 + random() % 0x10000);
      if (tracer.psb_due()) tracer.psb(0x400000 + random() % 0x10000);
    }
    const std::string& all = tracer.bytes();
    for (int round = 0; round < 300; ++round) {
      const std::size_t first_end = 1000 + random() % 2000;
      const std::size_t second_start = first_end - 900 + random() % 1500;
      std::string first = all.substr(first_end - 1000, 1000 - random() % 8);
      const std::size_t real_end = first_end - 1000 + first.size();
      first.resize(1000);
      const Overlap overlap = find_overlap(to_bytes(first), to_bytes(all).subspan(second_start, 1200), timed);
      if (overlap.continues) {
        EXPECT_EQ(second_start + overlap.new_from, first_end - overlap.padding);
      } else {
        EXPECT_GT(second_start + 160, real_end) << "they share a whole PSB+";
        EXPECT_GE(second_start + overlap.new_from + 48, real_end) << "at most a PSB+ that was cut short repeats";
      }
    }
  }
}

TEST(ThreadStack, LongJumpsAndUnseenCallsDoNotMakeItDrift) {
  constexpr std::uint16_t call = pt::flag::branch | pt::flag::call;
  constexpr std::uint16_t ret = pt::flag::branch | pt::flag::ret;
  ThreadStack stack;
  stack.follow(call, 0x105, 0x200);
  for (int round = 0; round < 10'000; ++round) {
    stack.follow(call, 0x205, 0x300);
    stack.follow(call, 0x305, 0x400);
    stack.follow(ret, 0x401, 0x999);
    ASSERT_EQ(stack.calls().size(), 3U);
    stack.follow(ret, 0x401, 0x205);
  }
  EXPECT_EQ(stack.calls().size(), 1U);
  for (int round = 0; round < 100'000; ++round) stack.follow(call, 0x205, 0x300);
  EXPECT_LE(stack.calls().size(), ThreadStack::max_depth);
}

}  // namespace
}  // namespace hodo::trace
