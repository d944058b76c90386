// The bytes that pass between a program and hodo, and the arithmetic on them.
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <random>

#include "regions/arena/description.hpp"
#include "regions/control/control_client.hpp"
#include "regions/control/remote.hpp"
#include "regions/gather/gather.hpp"
#include "regions/measuring.hpp"
#include "regions/planner.hpp"
#include "results/distribution.hpp"
#include "results/sums.hpp"

namespace hodo::regions {
namespace {

using test::contains;
using test::error_of;

TEST(Histogram, PercentilesAreWithinThreePercentOfSorting) {
  std::mt19937_64 random{7};
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::uint64_t> values(100 * (1 + random() % 5));
    results::Buckets buckets{};
    for (auto& value : values) {
      value = random() >> (24 + random() % 40);
      ASSERT_LE(results::bucket_start(results::bucket_of(value)), value);
      ASSERT_LT(value, results::bucket_start(results::bucket_of(value) + 1));
      ++buckets[results::bucket_of(value)];
    }
    std::sort(values.begin(), values.end());
    for (const std::size_t percent : {50U, 99U}) {
      const auto exact = static_cast<double>(values[values.size() * percent / 100 - 1]);
      EXPECT_NEAR(static_cast<double>(results::percentile(buckets, static_cast<double>(percent) / 100, values.back())),
                  exact, exact / 32);
    }
  }
  EXPECT_EQ(results::bucket_of(UINT64_MAX), results::bucket_count - 1);
}

/// An arena that the test fills as a thread would. Turn 0 counts a and b, and turn 1 counts a and c.
class MadeUpArena : public ::testing::Test {
 protected:
  static Arena make_arena(std::size_t size) {
    const auto plan =
        std::make_unique<RegionPlan>(RegionPlan{.turn_ns = 1'000'000, .turn_count = 2, .counter_count = 4});
    const auto counter = [](int turn, int column, int event) {
      return CounterPlan{.source = Source::core,
                         .turn = static_cast<std::uint8_t>(turn),
                         .column = static_cast<std::uint8_t>(column),
                         .event = static_cast<std::uint8_t>(event)};
    };
    plan->counters = {counter(0, 1, 0), counter(0, 2, 1), counter(1, 1, 0), counter(1, 2, 2)};
    Description{{{{.event = "a"}, 0}, {{.event = "b"}, 1}, {{.event = "c"}, 2}},
                {{{"b per a", "", "", metrics::Formula::parse("b / a")}}}}
        .store_in(*plan);
    return Arena::create(*plan, size);
  }

  void fill(std::size_t turn, Tally totals, std::array<std::uint64_t, 3> columns) const {
    auto& tally =
        *reinterpret_cast<Tally*>(reinterpret_cast<std::byte*>(entry) + arena.geometry().tally_offset(4, 0, turn));
    tally = totals;
    tally.calls_begun = tally.calls;
    for (std::size_t column = 0; column < columns.size(); ++column) tally.columns()[column].total = columns[column];
  }

  [[nodiscard]] results::StatResult gather() const {
    results::StatResult result;
    gather_regions(arena.bytes(), arena.plan(), {}, result);
    return result;
  }

  Arena arena = make_arena(512 << 10);
  ThreadEntry* thread = arena.add_thread(0);
  RegionEntry* entry = arena.add_region(*thread, "work").entry;
};

TEST_F(MadeUpArena, ARegionIsScaledByItsOwnTimeOnTheCounters) {
  fill(0, {.calls = 1, .off_cpu_ns = 6000, .missed_ns = 3000}, {10'000, 1000, 0});
  const auto counts = gather().regions->at(0).values.counts;
  EXPECT_EQ(counts[0].status, results::Status::estimated);
  EXPECT_EQ(counts[0].amount.raw, 1000U);
  EXPECT_EQ(counts[0].value(), 4000);
  EXPECT_EQ(counts[0].amount.coverage(), 0.25);
  EXPECT_EQ(counts[2].status, results::Status::not_scheduled) << "its turn never came";
}

TEST_F(MadeUpArena, TurnsAreScaledByItemsAndARatioStaysInOneTurn) {
  fill(0, {.calls = 1, .items = 10}, {500, 100, 50});
  fill(1, {.calls = 9, .items = 30}, {500, 900, 60});
  const results::Region row = gather().regions->at(0);
  EXPECT_EQ(row.values.counts[0].status, results::Status::counted);
  EXPECT_EQ(row.values.counts[0].value(), 1000);
  EXPECT_EQ(row.values.counts[1].per(row.items), 5);
  EXPECT_EQ(row.values.counts[2].per(row.items), 2);
  EXPECT_EQ(row.values.metrics[0].value, 0.5);
  EXPECT_EQ(row.turns.at(1).items, 30U);
}

TEST_F(MadeUpArena, AChangeHoldsOnlyTheNewCalls) {
  fill(0, {.calls = 2, .items = 10}, {500, 100, 100});
  const results::StatResult earlier = gather();
  EXPECT_TRUE(change_since(earlier, earlier).regions->empty());
  fill(0, {.calls = 5, .items = 40}, {800, 300, 150});
  const results::Region row = change_since(earlier, gather()).regions->at(0);
  EXPECT_EQ(row.calls, 3U);
  EXPECT_EQ(row.values.counts[0].value(), 200);
  EXPECT_EQ(row.values.metrics[0].value, 0.25);
}

TEST_F(MadeUpArena, StrayWritesGiveAWarningAndNoCrash) {
  fill(0, {.calls = 1}, {1, 1, 1});
  const std::uint64_t own_offset = arena.header().newest_region;
  for (std::uint64_t* word : {&entry->next, &entry->thread, &entry->name_size, &entry->buckets, &thread->next}) {
    for (const std::uint64_t stray : {own_offset + 1, std::uint64_t{1} << 40, UINT64_MAX - 7}) {
      const std::uint64_t sound = std::exchange(*word, stray);
      EXPECT_TRUE(gather().ledger.has("region-memory-damaged"));
      *word = sound;
    }
  }
  entry->next = own_offset;
  EXPECT_EQ(gather().regions->size(), 1U) << "a list that loops is read once";
  arena.header().used = 3;
  EXPECT_EQ(arena.add_thread(1), nullptr);
}

TEST_F(MadeUpArena, DistributionsGoFirstWhenMemoryRunsShort) {
  std::size_t without_buckets = 0;
  for (Arena::Region region; (region = arena.add_region(*thread, "more")).entry != nullptr;) {
    without_buckets += region.buckets == nullptr ? 1 : 0;
  }
  EXPECT_GT(without_buckets, 100U);
  EXPECT_TRUE(gather().ledger.has("region-no-distribution"));
}

TEST(SharedMemory, AFileThatCouldShrinkIsRefused) {
  UniqueFd unsealed{::memfd_create("unsealed", MFD_CLOEXEC)};
  ASSERT_EQ(::ftruncate(unsealed.get(), 1 << 20), 0);
  EXPECT_TRUE(contains(error_of([&] { (void)Arena::receive(std::move(unsealed)); }), "something else"));
}

/// The test program controls itself through its own socket.
using OwnSocket = test::Measuring;

TEST_F(OwnSocket, BadRequestsAreRefusedAndTheProgramGoesOn) {
  allow_control();
  const Pid self{::getpid()};
  const auto request =
      std::make_unique<Request>(Request{.verb = Verb::start, .plan = *plan_regions({.events = "page-faults"})});
  request->plan.counters[0].column = max_columns;
  EXPECT_TRUE(contains(error_of([&] { ask_process(self, *request); }), "protocol"));
  request->verb = Verb{99};
  EXPECT_TRUE(contains(error_of([&] { ask_process(self, *request); }), "protocol"));

  const UniqueFd socket{::socket(AF_UNIX, SOCK_SEQPACKET, 0)};
  const ControlAddress address{::getpid()};
  ASSERT_EQ(::connect(socket.get(), address.get(), address.size), 0);
  (void)send_message(socket.get(), to_bytes("too short"));

  request->verb = Verb::start;
  request->plan.counters[0].column = 1;
  EXPECT_TRUE(ask_process(self, *request)->is_running());
}

TEST_F(OwnSocket, AnotherUserIsRefused) {
  HODO_NEED(other_user);
  allow_control();
  const Pid parent{::getpid()};
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_nobody = ::setuid(65534) == 0;
    ::_exit(is_nobody && contains(error_of([&] { RemoteProcess{parent}.refresh(); }), "another user") ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace hodo::regions
