// The public interfaces, on the real kernel.
#include <fmt/core.h>
#include <hodo/counters.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <hodo/counters.hpp>
#include <latch>
#include <thread>

#include "support/support.hpp"

namespace hodo {
namespace {

using State = Counters::State;
using test::contains;
using test::error_of;

std::array<volatile std::uint64_t, 8> watched_words;

std::string watch(std::size_t first, std::size_t count = 1) {
  std::string list;
  for (std::size_t word = first; word < first + count; ++word) {
    list += fmt::format("{}mem:{:#x}/8:w:u", list.empty() ? "" : ",",
                        reinterpret_cast<std::uintptr_t>(&watched_words[word]));
  }
  return list;
}

void write_all_words(int times) {
  for (int i = 0; i < times; ++i) {
    for (auto& word : watched_words) word = 1;
  }
}

Measurement measure_writes(const std::string& events) {
  Counters counters;
  counters.setup(counters.add_events(events));
  counters.start();
  write_all_words(10);
  counters.stop();
  return counters.total(0);
}

class EventSets : public testing::Test {
 protected:
  void SetUp() override { HODO_NEED(breakpoints); }
};

TEST_F(EventSets, CallsOutOfOrderAreRefusedAndChangeNothing) {
  Counters counters;
  const int set = counters.add_events("page-faults:u");
  EXPECT_EQ(counters.state(set), State::none);
  EXPECT_TRUE(contains(error_of([&] { counters.start(); }), "setup()"));
  EXPECT_EQ(counters.total(set).counts[0].status, CountStatus::not_scheduled);
  counters.setup(set);
  EXPECT_TRUE(contains(error_of([&] { counters.read(); }), "start()"));
  EXPECT_EQ(counters.state(set), State::set_up);
  counters.start();
  EXPECT_THROW(counters.start(), Error);
  EXPECT_THROW(counters.setup(set), Error);
  EXPECT_THROW(counters.switch_to(5), Error);
  EXPECT_EQ(counters.state(set), State::started);
  counters.stop();
  EXPECT_EQ(counters.state(set), State::set_up);
  EXPECT_THROW(counters.stop(), Error);
  EXPECT_TRUE(contains(error_of([&] { counters.add_events("page-fualts"); }), "page-faults"));
}

TEST_F(EventSets, LastAndTotalComeWithTheirOwnTimes) {
  Counters counters;
  counters.setup(counters.add_events(watch(0)));
  counters.start();
  write_all_words(100);
  counters.read();
  const Measurement first = counters.last(0);
  write_all_words(20);
  counters.stop();
  write_all_words(5);
  EXPECT_EQ(first.counts[0].value, 100U);
  EXPECT_EQ(counters.last(0).counts[0].value, 20U);
  EXPECT_EQ(counters.total(0).counts[0].value, 120U);
  EXPECT_EQ(counters.total(0).time_ns, first.time_ns + counters.last(0).time_ns);
}

TEST_F(EventSets, SwitchingHandsAllFourRegistersToTheOtherSet) {
  Counters counters;
  const int low = counters.add_events(watch(0, 4));
  const int high = counters.add_events(watch(4, 4));
  counters.setup(low);
  counters.start();
  for (const auto& [set, writes] : {std::pair{low, 1}, {high, 20}, {high, 300}, {low, 4000}}) {
    counters.switch_to(set);
    write_all_words(writes);
  }
  counters.stop();
  EXPECT_EQ(counters.total(low).counts[3].value, 4001U);
  EXPECT_EQ(counters.last(high).counts[3].value, 320U) << "switching to the active set ends no interval";
  EXPECT_EQ(counters.state(high), State::none);
}

TEST_F(EventSets, ATimerGivesEverySetItsTurn) {
  Counters counters;
  counters.add_events(watch(0, 4));
  counters.add_events(watch(4, 4));
  counters.rotate_every(std::chrono::milliseconds{2});
  counters.setup(0);
  counters.start();
  std::uint64_t writes = 0;
  for (; counters.total(1).counts[0].value == 0; writes += 10) write_all_words(10);
  counters.stop();
  EXPECT_LE(counters.total(0).counts[0].value + counters.total(1).counts[0].value, writes + writes / 10);
  EXPECT_GT(counters.total(0).time_ns, 0U);
}

TEST_F(EventSets, TheScopeSaysWhetherChildrenCount) {
  for (const auto& [scope, expected] :
       {std::pair{Counters::Scope::this_thread, 1U}, {Counters::Scope::with_children, 51U}}) {
    Counters counters{scope};
    counters.setup(counters.add_events(watch(0)));
    counters.start();
    write_all_words(1);
    std::thread{write_all_words, 50}.join();
    counters.stop();
    EXPECT_EQ(counters.total(0).counts[0].value, expected);
  }
}

TEST_F(EventSets, EachThreadHasItsOwnValuesEvenAfterItEnds) {
  std::latch named{1};
  std::latch started{1};
  int other = 0;
  std::thread worker{[&] {
    other = gettid();
    named.count_down();
    started.wait();
    write_all_words(30);
  }};
  named.wait();
  Counters counters{Counters::Scope::threads, {gettid(), other}};
  counters.setup(counters.add_events(watch(0)));
  counters.start();
  started.count_down();
  worker.join();
  write_all_words(4);
  counters.stop();
  EXPECT_EQ(counters.total(0, other).counts[0].value, 30U);
  EXPECT_EQ(counters.total(0).counts[0].value, 34U);
  EXPECT_THROW(static_cast<void>(counters.total(0, -5)), Error);
}

TEST_F(EventSets, PeekGivesDifferencesAndSaysWhenTheyAreNotExact) {
  Counters counters;
  counters.setup(counters.add_events(watch(0)));
  std::array<std::uint64_t, 2> before{};
  std::array<std::uint64_t, 2> after{};
  EXPECT_FALSE(counters.peek(before));
  counters.start();
  ASSERT_TRUE(counters.peek(before));
  write_all_words(9);
  ASSERT_TRUE(counters.peek(after));
  EXPECT_EQ(after[0] - before[0], 9U);
  EXPECT_FALSE(counters.peek({}));
}

TEST_F(EventSets, AFifthBreakpointIsNotScheduledAndTheOthersAreExact) {
  const auto counts = measure_writes(watch(0, 5)).counts;
  EXPECT_EQ(counts[3].status, CountStatus::counted);
  EXPECT_EQ(counts[3].value, 10U);
  EXPECT_EQ(counts[4].status, CountStatus::not_scheduled);
}

TEST_F(EventSets, RealHardwareCountsALoop) {
  HODO_NEED(hardware_counters);
  const auto count = measure_writes("instructions:u").counts[0];
  ASSERT_TRUE(count.has_value()) << count.reason;
  EXPECT_GT(count.value, 80U);
  EXPECT_LT(count.value, 100'000U);
}

TEST_F(EventSets, TheCInterfaceGivesCountsMetricsAndErrors) {
  const test::TempDir folder;
  const auto group =
      folder.write("mine.txt", "EVENTSET\nPMC0 " + watch(0) + "\n\nMETRICS\nTwice 2*PMC0\nNever PMC0/0\n");
  hodo_counters* counters = hodo_counters_new(HODO_THIS_THREAD, nullptr, 0);
  EXPECT_EQ(hodo_counters_start(counters), -EINVAL);
  EXPECT_EQ(hodo_counters_add_events(counters, nullptr), -EINVAL);
  ASSERT_EQ(hodo_counters_add_group(counters, group.c_str()), 0) << hodo_error();
  EXPECT_EQ(hodo_counters_setup(counters, 0), 0);
  EXPECT_EQ(hodo_counters_start(counters), 0);
  write_all_words(21);
  EXPECT_EQ(hodo_counters_state(counters, 0), HODO_STATE_STARTED);
  EXPECT_EQ(hodo_counters_stop(counters), 0);
  EXPECT_EQ(hodo_counters_total(counters, 3, HODO_ALL), nullptr);
  EXPECT_TRUE(contains(hodo_error(), "no set 3"));

  const hodo_measurement* total = hodo_counters_total(counters, 0, HODO_ALL);
  hodo_counters_free(counters);
  EXPECT_EQ(total->counts[0].status, HODO_COUNTED);
  EXPECT_EQ(total->metrics[0].value, 42);
  EXPECT_TRUE(std::isnan(total->metrics[1].value));
  hodo_measurement_free(total);
}

}  // namespace
}  // namespace hodo
