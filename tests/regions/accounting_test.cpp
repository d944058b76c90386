#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <latch>
#include <set>
#include <thread>

#include "kernel/event_fd.hpp"
#include "regions/markers/names.hpp"
#include "regions/markers/open_calls.hpp"
#include "regions/measuring.hpp"
#include "results/distribution.hpp"

namespace hodo::test {
namespace {

using namespace std::chrono_literals;
using Regions = Measuring;

const regions::Options counting_faults{.events = "page-faults"};

void recurse(int depth, std::size_t faults) {
  HODO_REGION("recursive", 1);
  if (faults != 0) fault_pages(faults);
  if (depth > 1) recurse(depth - 1, faults);
}

TEST_F(Regions, NestedRegionsHaveInclusiveAndExclusiveCounts) {
  measure(counting_faults, [] {
    for (int call = 0; call < 5; ++call) {
      HODO_REGION("outer", 4);
      fault_pages(7);
      for (int inner = 0; inner < 2; ++inner) {
        HODO_REGION("inner");
        fault_pages(20);
      }
    }
  });
  EXPECT_EQ(row("outer").calls, 5U);
  EXPECT_EQ(row("outer").items, 20U);
  EXPECT_EQ(row("inner").calls, 10U);
  EXPECT_EQ(row("inner").items, 0U);
  const auto& outer = row("outer").counts[0];
  EXPECT_EQ(outer.status, "counted");
  EXPECT_FAULTS(outer.value, 235) << "making the inner region's entry must not be charged";
  EXPECT_FAULTS(outer.exclusive, 35);
  EXPECT_FAULTS(outer.per_call, 47);
  EXPECT_FAULTS(outer.per_item, 11.75);
  EXPECT_FAULTS(row("inner").counts[0].value, 200);
  EXPECT_FALSE(row("inner").counts[0].per_item);
  EXPECT_EQ(row("outer").time_ns - row("outer").exclusive_time_ns, row("inner").time_ns);
  EXPECT_GT(results.empty_region_ns.value_or(0), 0);
}

TEST_F(Regions, RecursionIsNotCountedTwice) {
  measure(counting_faults, [] { recurse(40, 3); });
  EXPECT_EQ(row("recursive").calls, 40U);
  EXPECT_FAULTS(row("recursive").counts[0].value, 120);
  EXPECT_FAULTS(row("recursive").counts[0].exclusive, 120);
}

TEST_F(Regions, RecursionBeyondTheStackKeepsExactTotals) {
  constexpr int depth = 2 * regions::OpenCalls::max_depth + 100;
  measure(counting_faults, [] { recurse(depth, 1); });
  EXPECT_EQ(row("recursive").calls, std::uint64_t{depth});
  EXPECT_EQ(row("recursive").items, std::uint64_t{depth});
  EXPECT_FAULTS(row("recursive").counts[0].value, depth);
  EXPECT_FAULTS(row("recursive").counts[0].exclusive, depth);
  EXPECT_TRUE(contains(warning("region-too-deep"), "'recursive'"));
}

TEST_F(Regions, APauseIsChargedToNoOpenRegion) {
  measure(counting_faults, [] {
    HODO_REGION("outer");
    HODO_REGION("paused");
    fault_pages(10);
    {
      const RegionPause pause;
      fault_pages(100);
      HODO_REGION("during");
      fault_pages(30);
    }
    fault_pages(5);
  });
  EXPECT_FAULTS(row("outer").counts[0].value, 15);
  EXPECT_FAULTS(row("paused").counts[0].exclusive, 15);
  EXPECT_FAULTS(row("during").counts[0].value, 30);
}

TEST_F(Regions, OverlappingRegionsAreEachCountedInFull) {
  measure(counting_faults, [] {
    HODO_REGION_BEGIN("first");
    fault_pages(10);
    hodo_region_begin("second");
    fault_pages(20);
    hodo_region_end("first", 3);
    fault_pages(40);
    HODO_REGION_END("second");
  });
  EXPECT_FAULTS(row("first").counts[0].value, 30);
  EXPECT_EQ(row("first").items, 3U);
  EXPECT_FAULTS(row("second").counts[0].value, 60);
  EXPECT_EQ(warning("region-unclosed"), "");
}

TEST_F(Regions, AMisspeltEndIsReportedByNameAndHarmsNoOther) {
  constexpr std::uint64_t calls = 3 * regions::OpenCalls::max_depth;
  measure(counting_faults, [] {
    HODO_REGION("whole");
    for (std::uint64_t call = 0; call < calls; ++call) {
      HODO_REGION("sound");
      hodo_region_begin("solve");
      if (call % 1024 == 0) fault_pages(10);
      EXPECT_EQ(hodo_region_end("slove", 0), -EINVAL);
    }
  });
  EXPECT_EQ(row("sound").calls, calls);
  EXPECT_FAULTS(row("sound").counts[0].value, 120);
  EXPECT_FAULTS(row("whole").counts[0].value, 120);
  EXPECT_TRUE(contains(warning("region-unclosed"), "'solve' (12,288)"));
  EXPECT_TRUE(contains(warning("region-unmatched-end"), "'slove' (12,288)"));
}

TEST_F(Regions, AnExceptionClosesItsRegions) {
  measure(counting_faults, [] {
    EXPECT_ANY_THROW({
      HODO_NAMED_REGION(region, "throws");
      region.add_items(2);
      region.add_items(3);
      throw std::runtime_error{"on purpose"};
    });
  });
  EXPECT_EQ(row("throws").calls, 1U);
  EXPECT_EQ(row("throws").items, 5U);
  EXPECT_EQ(warning("region-unclosed"), "");
}

TEST_F(Regions, OneMarkerMayHaveADifferentNameInEachCall) {
  measure(counting_faults, [] {
    for (int call = 0; call < 9; ++call) {
      std::array<char, 8> buffer{'n', static_cast<char>('0' + call % 3)};
      HODO_REGION(buffer.data());
      HODO_REGION(std::string{"s"} + buffer[1]);
      HODO_REGION(call % 3 == 0 ? "yes" : "not");
    }
  });
  for (const char* name : {"n0", "n1", "n2", "s0", "s1", "s2", "yes"}) EXPECT_EQ(row(name).calls, 3U) << name;
  EXPECT_EQ(row("not").calls, 6U);
}

TEST_F(Regions, AnOverlongNameIsLostAloud) {
  measure(counting_faults, [] { HODO_REGION(std::string(5000, 'x')); });
  EXPECT_TRUE(results.rows.empty());
  EXPECT_TRUE(contains(warning("region-calls-lost"), "1 call "));
}

TEST(RegionNames, KeepTheirLimits) {
  regions::Names names;
  EXPECT_EQ(names.intern(std::string(1025, 'x')), regions::RegionId::none);
  EXPECT_NE(names.intern(std::string(1024, 'x')), regions::RegionId::none);
  for (int name = 1; name < 65'000; ++name) ASSERT_NE(names.intern(std::to_string(name)), regions::RegionId::none);
  EXPECT_EQ(names.intern("one more"), regions::RegionId::none);
}

TEST_F(Regions, TooManyEventsAreRefused) {
  std::string events = "page-faults";
  for (int event = 1; event < 128; ++event) events += ",page-faults/config1=" + std::to_string(event) + "/";
  EXPECT_EQ(error_of([&] { regions::start({.events = events}); }), "");
  EXPECT_TRUE(contains(error_of([&] { regions::start({.events = events + ",task-clock"}); }), "at most 128 events"));
}

TEST(RegionDistribution, ShowsWhatOneCallInAFewHundredCosts) {
  results::Buckets buckets{};
  buckets[results::bucket_of(5)] = 9959;
  buckets[results::bucket_of(20)] = 40;
  buckets[results::bucket_of(900)] = 1;
  results::DistributionSum sum;
  sum.add(buckets, 900);
  const auto distribution = sum.finish("time", "ns").value();
  EXPECT_EQ(std::tuple(distribution.p99, distribution.p999, distribution.max), std::tuple(5U, 20U, 900U));
}

TEST_F(Regions, IdleCallsCanBeKeptApart) {
  const auto poll = [] {
    for (std::uint64_t call = 0; call < 100; ++call) {
      HODO_REGION("poll", call % 10 == 0 ? 8 : 0);
      HODO_REGION("uncounted");
      fault_pages(call % 10 == 0 ? 16 : 1);
    }
  };
  measure({.events = "page-faults", .split_idle = true}, poll);
  EXPECT_EQ(row("poll").calls, 10U);
  EXPECT_EQ(row("poll").idle_calls, 90U);
  EXPECT_FAULTS(row("poll").counts[0].per_item, 2);
  EXPECT_EQ(row("uncounted").calls, 100U) << "a call with no item count is not idle";
  measure(counting_faults, poll);
  EXPECT_EQ(row("poll").calls, 100U);
}

TEST_F(Regions, TheDistributionShowsTheRareSlowCall) {
  measure(counting_faults, [] {
    for (std::size_t call = 0; call < 200; ++call) {
      HODO_REGION("uneven");
      fault_pages(call == 0 ? 333 : call < 5 ? 20 : 2);
    }
  });
  const regions::Spread spread = row("uneven").counts[0].spread.value();
  EXPECT_EQ(spread.p50, 2U);
  EXPECT_EQ(spread.p99, 20U);
  EXPECT_FAULTS(std::optional<double>{spread.max}, 333);
  EXPECT_GT(row("uneven").time_spread_ns->max, row("uneven").time_spread_ns->p50);
}

// The kernel's own accounts of the thread are the reference, read just inside and just outside the region.
TEST_F(Regions, MarkersAgreeWithTheKernelAcrossSleeps) {
  for (const bool always_read : {false, true}) {
    perf_event_attr attr = kernel::dummy_event_attr();
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    attr.disabled = 0;
    const auto clock = kernel::EventFd::open(attr, "task-clock", kernel::Target::self());
    std::array<double, 4> clock_ns{};
    std::array<double, 4> switches{};
    const auto note = [&](std::size_t index) {
      rusage usage{};
      ::getrusage(RUSAGE_THREAD, &usage);
      switches[index] = static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw);
      clock_ns[index] = static_cast<double>(clock.read()->value);
    };
    measure({.events = "task-clock,context-switches", .always_read = always_read}, [&] {
      {
        HODO_REGION("first");
      }
      note(0);
      {
        HODO_REGION("mixed");
        note(1);
        for (int round = 0; round < 10; ++round) {
          HODO_REGION("round");
          std::this_thread::sleep_for(1ms);
          fault_pages(50);
        }
        note(2);
      }
      note(3);
    });
    const auto& counts = row("mixed").counts;
    const double unbilled_ns = 2e6;  // Making the entry of "round".
    EXPECT_GE(counts[0].value, clock_ns[2] - clock_ns[1] - unbilled_ns);
    EXPECT_LE(counts[0].value, clock_ns[3] - clock_ns[0] + 5e3);
    EXPECT_GE(counts[1].value, 10);
    EXPECT_LE(counts[1].value, switches[3] - switches[0]);
    EXPECT_GE(static_cast<double>(row("mixed").time_ns), counts[0].value.value_or(0) + 9e6) << "sleep is not CPU time";
  }
}

TEST_F(Regions, UnpinnedThreadsThatHaveExitedKeepExactCounts) {
  constexpr std::size_t thread_count = 64;
  regions::start({.events = "task-clock,page-faults"});
  std::latch all_started{thread_count};
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (std::size_t index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      all_started.arrive_and_wait();
      for (std::size_t call = 0; call < 1000 + index; ++call) {
        HODO_REGION_BEGIN("work");
        HODO_REGION_END("work", 2);
      }
    });
  }
  for (auto& thread : threads) thread.join();
  results = regions::results();
  std::set<std::uint64_t> calls;
  std::set<int> tids;
  for (const auto& one : results.rows) {
    EXPECT_EQ(one.items, 2 * one.calls);
    calls.insert(one.calls);
    tids.insert(one.thread);
  }
  ASSERT_EQ(calls.size(), thread_count);
  EXPECT_EQ(tids.size(), thread_count);
  EXPECT_EQ(*calls.begin(), 1000U);
  EXPECT_EQ(*calls.rbegin(), 1063U);
}

TEST_F(Regions, OnlySelectedThreadsAreMeasured) {
  regions::start({.events = "page-faults", .threads = "chosen*"});
  for (const char* name : {"chosen-1", "other", "chosen-2"}) {
    std::thread{[name] {
      ::pthread_setname_np(::pthread_self(), name);
      HODO_REGION("work");
    }}.join();
  }
  results = regions::results();
  ASSERT_EQ(results.rows.size(), 2U);
  EXPECT_EQ(results.rows[1].thread_name, "chosen-2");
}

TEST_F(Regions, ASecondRunAddsToTheFirstAndNothingCountsBetween) {
  const auto work = [] { HODO_REGION("work"); };
  for (int run = 0; run < 3; ++run) {
    regions::start(counting_faults);
    work();
    regions::stop();
    work();
    EXPECT_EQ(hodo_detail_gate, nullptr);
  }
  results = regions::results();
  ASSERT_EQ(results.rows.size(), 1U);
  EXPECT_EQ(row("work").calls, 3U);
}

TEST_F(Regions, MeasuringStopsAtTheTimeout) {
  regions::start({.events = "page-faults", .timeout = 20ms});
  {
    HODO_REGION("early");
  }
  std::this_thread::sleep_for(25ms);
  for (int call = 0; call < 3; ++call) {
    HODO_REGION_BEGIN("late");
    HODO_REGION_END("late");
  }
  EXPECT_EQ(hodo_detail_gate, nullptr);
  for (const auto& one : regions::results().rows) EXPECT_EQ(one.name, "early");
}

TEST_F(Regions, AForkedChildHasItsOwnResults) {
  regions::start(counting_faults);
  HODO_NAMED_REGION(across, "across");
  const pid_t child = ::fork();
  if (child == 0) {
    across.end();
    {
      HODO_REGION("child");
    }
    const auto own = regions::results();
    ::_exit(own.rows.size() == 1 && own.rows[0].name == "child" && own.rows[0].thread == ::getpid() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  across.end();
  EXPECT_EQ(status, 0);
  results = regions::results();
  ASSERT_EQ(results.rows.size(), 1U);
  EXPECT_EQ(row("across").calls, 1U);
}

TEST_F(Regions, MoreBreakpointsThanRegistersTakeTurns) {
  HODO_NEED(breakpoints);
  HODO_NEED(under_six_breakpoints);
  static std::array<volatile std::uint64_t, 6> watched;
  std::string events = "page-faults";
  for (const auto& word : watched) events += fmt::format(",mem:{:#x}/8:w:u", reinterpret_cast<std::uintptr_t>(&word));
  constexpr std::uint64_t calls = 400;
  measure({.events = events, .turn = 1ms}, [] {
    HODO_REGION("whole");
    for (std::uint64_t call = 0; call < calls; ++call) {
      if (call % 50 == 0) std::this_thread::sleep_for(1ms);
      HODO_REGION("writes", 2);
      for (std::size_t word = 0; word < watched.size(); ++word) {
        for (std::size_t time = 0; time <= word; ++time) watched[word] = call;
      }
    }
  });
  const auto& counts = row("writes").counts;
  EXPECT_EQ(row("writes").calls, calls);
  EXPECT_EQ(counts[0].status, "counted");
  for (std::size_t word = 0; word < watched.size(); ++word) {
    EXPECT_EQ(counts[word + 1].status, "estimated");
    EXPECT_EQ(counts[word + 1].per_call, word + 1) << "calls and items are kept per turn";
    EXPECT_LT(row("whole").counts[word + 1].value, 1000 * calls) << "switching inside a region must not explode it";
  }
  EXPECT_EQ(row("whole").calls, 1U);
  EXPECT_EQ(row("whole").time_spread_ns->max, row("whole").time_ns);
}

TEST_F(Regions, MarkersKeepErrnoAndLowDescriptors) {
  const int lowest_free = ::dup(0);
  ::close(lowest_free);
  regions::start({.events = "task-clock,page-faults,dummy"});
  errno = EDOM;
  {
    HODO_REGION("work");
  }
  EXPECT_EQ(errno, EDOM);
  const UniqueFd next{::dup(0)};
  EXPECT_EQ(next.get(), lowest_free);
}

TEST_F(Regions, BadOptionsAreRefusedByName) {
  EXPECT_TRUE(contains(error_of([] { regions::start({.events = "page-fautls"}); }), "page-fautls"));
  EXPECT_TRUE(contains(error_of([] { regions::start({.threads = "3-"}); }), "'3-'"));
  EXPECT_TRUE(contains(error_of([] { regions::start({.turn = 5us}); }), "1 ms"));
  const hodo_regions_options options{.events = "no-such-event"};
  EXPECT_EQ(hodo_regions_start(&options), -EINVAL);
  EXPECT_TRUE(contains(hodo_error(), "no-such-event"));
  // The remedy comes too. It is another one on a CPU that has no tables.
  EXPECT_TRUE(contains(hodo_error(), contains(hodo_error(), "tables for the CPU") ? "hodo tables" : "hodo list"));
}

TEST_F(Regions, TheCInterfaceGivesResultsAsValues) {
  measure({.events = "task-clock,page-faults"}, [] {
    HODO_REGION_BEGIN("c");
    fault_pages(12);
    HODO_REGION_END("c", 4);
  });
  hodo_regions_results* values = hodo_regions_read();
  ASSERT_EQ(values->row_count, 1U);
  const hodo_region_row& first = values->rows[0];
  EXPECT_STREQ(first.name, "c");
  ASSERT_EQ(first.count_total, 2U);
  EXPECT_STREQ(first.counts[1].event, "page-faults");
  EXPECT_FAULTS(std::optional{first.counts[1].per_item}, 3);
  ASSERT_EQ(first.metric_count, 1U);
  EXPECT_FALSE(std::isnan(first.metrics[0].value));
  hodo_regions_free(values);
}

}  // namespace
}  // namespace hodo::test
