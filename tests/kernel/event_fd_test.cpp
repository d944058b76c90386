#include "kernel/event_fd.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>

#include "kernel/counter_page.hpp"
#include "kernel/ring.hpp"
#include "kernel/system.hpp"
#include "support/needs.hpp"

namespace hodo::kernel {
namespace {

class RealEvents : public testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }

  static perf_event_attr page_faults() {
    perf_event_attr attr = dummy_event_attr();
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    return attr;
  }

  /// Enables the group for exactly `pages` page faults.
  [[gnu::no_sanitize_address]] static void fault(const EventFd& leader, std::size_t pages) {
    void* memory = mmap(nullptr, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, page_size(), MADV_DONTNEED);
    leader.disable();
    leader.enable();
    for (std::size_t i = 0; i < pages; ++i) {
      *static_cast<volatile char*>(memory) = 1;
      madvise(memory, page_size(), MADV_DONTNEED);
    }
    leader.disable();
    munmap(memory, page_size());
  }
};

TEST_F(RealEvents, OneReadGivesAGroupsCountsTimesAndIds) {
  auto attr = page_faults();
  attr.read_format = read_with_times | PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  const auto leader = EventFd::open(attr, "page-faults", Target::self());
  attr.disabled = 0;
  const auto member = EventFd::open(attr, "page-faults", Target::self(), &leader);
  fault(leader, 100);

  std::array<Reading, 3> readings;
  ASSERT_EQ(leader.read_group(readings), 2U);
  EXPECT_EQ(readings[0].value, 100U);
  EXPECT_EQ(readings[1].value, 100U);
  EXPECT_EQ(readings[1].id, member.id());
  EXPECT_GT(readings[1].time_running_ns, 0U);
  EXPECT_EQ(leader.read().value().value, 100U);
}

TEST_F(RealEvents, KeptAndLostSamplesAddUp) {
  HODO_NEED(lost_counts);
  EXPECT_TRUE(can_read_lost());
  auto attr = page_faults();
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IP;
  attr.read_format = PERF_FORMAT_LOST;
  const auto event = EventFd::open(attr, "page-faults", Target::self());
  auto ring = MappedRing::map(event, {.data_pages = 1});
  fault(event, 5000);

  std::uint64_t kept = 0;
  ring.data().drain([&](const perf_event_header& header, auto) { kept += header.type == PERF_RECORD_SAMPLE; });
  EXPECT_GT(kept, 0U);
  EXPECT_EQ(kept + event.read().value().lost, 5000U);
}

TEST_F(RealEvents, ASoftwareEventsPageIsNoSubstituteForRead) {
  const auto event = EventFd::open(page_faults(), "page-faults", Target::self());
  const auto page = CounterPage::map(event);
  std::uint64_t count = 0;
  EXPECT_FALSE(read_count(page.value().page(), count));
}

TEST(ParseReadings, StopsAtTheLastWholeMember) {
  const std::array<std::uint64_t, 6> words{3, 40, 10, 7, 70, 8};
  std::array<Reading, 3> readings;
  ASSERT_EQ(parse_readings(words, read_with_times | PERF_FORMAT_GROUP | PERF_FORMAT_ID, readings), 1U);
  EXPECT_EQ(readings[0].value, 7U);
  EXPECT_EQ(readings[0].id, 70U);
}

}  // namespace
}  // namespace hodo::kernel
