#include <cstring>

#include "live/live_profile.hpp"
#include "live/live_recording.hpp"
#include "perfdata/write/byte_builder.hpp"
#include "profile/rows.hpp"
#include "support/support.hpp"

namespace hodo::profile {
namespace {

/// Plays the recorder, with samples that hold only an address, a thread and a period.
class LiveFeed {
 public:
  LiveFeed() {
    perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = PERF_COUNT_SW_PAGE_FAULTS};
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
    recording.begin({.events = {{"page-faults", attr, {1}}}});
  }

  void comm(std::uint64_t pid, std::string_view name) {
    std::uint64_t word = 0;
    std::memcpy(&word, name.data(), name.size());
    send(PERF_RECORD_COMM, {both(pid, pid), word});
  }
  void fork(std::uint64_t pid, std::uint64_t parent) {
    send(PERF_RECORD_FORK, {both(pid, parent), both(pid, parent), 0});
  }
  void map(std::uint64_t pid, std::uint64_t start) {
    send(PERF_RECORD_MMAP, {both(pid, pid), start, 0x1000, 0, 0x622f});
  }
  void exit(std::uint64_t pid) { send(PERF_RECORD_EXIT, {both(pid, 1), both(pid, 1), 0}); }
  void sample(std::uint64_t pid, std::uint64_t period) { send(PERF_RECORD_SAMPLE, {0x1000, both(pid, pid), period}); }
  void lost(std::uint64_t count) { send(PERF_RECORD_LOST, {1, count}); }
  void refresh() { profile.add(recording.take(), 1000); }

  using NamedRows = std::vector<std::pair<std::string, Weight>>;
  NamedRows rows() const {
    const Recent recent = profile.sum();
    const Rows rows{recent.profile, {.keys = parse_sort_keys("comm")}};
    NamedRows named;
    for (const Row& row : rows.of_event(0)) named.emplace_back(recent.profile[rows.value(row, 0)], row.self);
    return named;
  }

  live::LiveRecording recording;
  live::LiveProfile profile{parse_sort_keys("comm"), 2};

 private:
  static std::uint64_t both(std::uint64_t low, std::uint64_t high) { return high << 32 | low; }
  void send(std::uint32_t type, std::initializer_list<std::uint64_t> words) {
    perfdata::ByteBuilder record;
    const auto start = record.begin_record(type);
    for (const std::uint64_t word : words) record.u64(word);
    record.end_record(start);
    recording.write(record.bytes());
  }
};

TEST(LiveProfile, OldSamplesAndLossesLeaveTheWindow) {
  LiveFeed feed;
  feed.comm(10, "early");
  feed.comm(20, "late");
  feed.sample(10, 5);
  feed.lost(7);
  feed.refresh();
  feed.sample(20, 3);
  feed.refresh();
  EXPECT_EQ(feed.profile.sum().profile.events.at(0).selected, (Weight{2, 8}));
  EXPECT_EQ(feed.profile.sum().lost, 7U);
  feed.sample(20, 1);
  feed.refresh();
  EXPECT_EQ(feed.rows(), (LiveFeed::NamedRows{{"late", {2, 4}}}));
  EXPECT_EQ(feed.profile.sum().lost, 0U);
  EXPECT_EQ(feed.profile.sum().all_lost, 7U);
}

TEST(LiveRecording, ForgetsMappingsThatOthersHaveReplaced) {
  LiveFeed feed;
  feed.comm(10, "loader");
  feed.map(10, 0x1000);
  feed.fork(11, 10);
  for (int load = 0; load < 10'000; ++load) feed.map(10, 0x7000);
  feed.refresh();
  feed.refresh();
  const perfdata::Recording piece = feed.recording.take();
  EXPECT_EQ(piece.index().count(PERF_RECORD_MMAP), 3U) << "two of the parent's, and the one that the child inherited";
}

TEST(LiveRecording, ForgetsEndedProcessesButNotTheAncestorsOfLivingOnes) {
  LiveFeed feed;
  feed.comm(10, "daemon");
  feed.fork(11, 10);
  feed.exit(10);
  for (std::uint64_t pid = 100; pid < 10'100; ++pid) {
    feed.fork(pid, 11);
    feed.exit(pid);
  }
  feed.refresh();
  feed.refresh();
  EXPECT_LT(feed.recording.take().data().size(), 2000U);
  feed.sample(11, 1);
  feed.refresh();
  EXPECT_EQ(feed.rows().at(0).first, "daemon");
}

}  // namespace
}  // namespace hodo::profile
