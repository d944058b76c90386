#include "kernel/counter_page.hpp"

#include <gtest/gtest.h>

namespace hodo::kernel {
namespace {

/// A CPU whose registers the test sets, and a kernel that may step in during the next read.
struct FakeRegisters {
  static inline std::uint64_t value = 0;
  static inline std::uint64_t fractions = 0;
  static inline std::uint64_t ticks = 0;
  static inline std::uint32_t last_number = 0;
  static inline void (*interrupt)() = nullptr;

  static std::uint64_t counter(std::uint32_t number) {
    if (number == detail::topdown_metrics_flag) return fractions;
    last_number = number;
    if (const auto step_in = std::exchange(interrupt, nullptr)) step_in();
    return value;
  }
  static std::uint64_t timestamp() { return ticks; }
};

perf_event_mmap_page page_on_counter(std::uint32_t number, std::int64_t offset) {
  perf_event_mmap_page page{};
  page.cap_user_rdpmc = 1;
  page.pmc_width = 48;
  page.index = number + 1;
  page.offset = offset;
  return page;
}

std::optional<std::uint64_t> fake_count(const perf_event_mmap_page& page) {
  std::uint64_t count = 0;
  return read_count<FakeRegisters>(page, count) ? std::optional{count} : std::nullopt;
}

TEST(CounterPage, DifferenceIsExactAcrossTheRegistersWrap) {
  const auto page = page_on_counter(0, 1000);
  FakeRegisters::value = (1ULL << 48) - 10;
  EXPECT_EQ(fake_count(page), 990U);
  FakeRegisters::value = 15;
  EXPECT_EQ(fake_count(page), 1015U);
  EXPECT_EQ(FakeRegisters::last_number, 0U) << "counter 0 is a real counter";
}

TEST(CounterPage, DeclinesWhenOffTheCounterOrForbiddenOrPacked) {
  auto off_counter = page_on_counter(0, 500);
  off_counter.index = 0;
  EXPECT_FALSE(fake_count(off_counter));

  auto forbidden = page_on_counter(2, 500);
  forbidden.cap_user_rdpmc = 0;
  EXPECT_FALSE(fake_count(forbidden));

  EXPECT_FALSE(fake_count(page_on_counter(detail::topdown_metrics_flag, 0)));
}

TEST(CounterPage, StartsAgainWhenTheKernelMovesTheEventMidRead) {
  static perf_event_mmap_page page;
  page = page_on_counter(1, 100);
  FakeRegisters::interrupt = [] {
    page = page_on_counter(3, 5000);
    page.lock = 2;
    FakeRegisters::value = 7;
  };
  EXPECT_EQ(fake_count(page), 5007U);
  EXPECT_EQ(FakeRegisters::last_number, 3U);
}

TEST(CounterPage, BringsTimesUpToDateWithWideProducts) {
  auto page = page_on_counter(0, 0);
  page.time_enabled = 4000;
  page.time_running = 1000;
  Reading reading;
  EXPECT_FALSE(read_count_and_times<FakeRegisters>(page, reading)) << "without a clock the times would be stale";

  page.cap_user_time = 1;
  page.time_mult = 1U << 30;
  page.time_shift = 31;
  page.time_offset = 0 - (1ULL << 49);
  FakeRegisters::ticks = (1ULL << 50) + 200;
  ASSERT_TRUE(read_count_and_times<FakeRegisters>(page, reading));
  EXPECT_EQ(reading.time_enabled_ns, 4100U);
  EXPECT_EQ(reading.time_running_ns, 1100U);
  EXPECT_EQ(time_off_counter_ns(page), 3000U);
}

TEST(CounterPage, TopdownFractionsBecomeSlotsBeforeSubtracting) {
  const auto page = page_on_counter((1U << 30) | 3, 0);
  TopdownRegisters before;
  TopdownRegisters after;
  FakeRegisters::value = 2550;
  FakeRegisters::fractions = 0x37C8;  // 200/255 retiring, 55/255 bad speculation.
  ASSERT_TRUE(read_topdown<FakeRegisters>(page, before));
  FakeRegisters::value = 7650;
  FakeRegisters::fractions = 0x9B64;  // The retiring fraction falls though more has retired.
  ASSERT_TRUE(read_topdown<FakeRegisters>(page, after));
  EXPECT_EQ(after.slots_of(0) - before.slots_of(0), 1000U);
  EXPECT_EQ(after.slots_of(1) - before.slots_of(1), 4100U);
}

}  // namespace
}  // namespace hodo::kernel
