#include "replay/scan/session.hpp"

#include <fmt/core.h>

#include <map>
#include <random>

#include "perfdata/write/sink.hpp"
#include "replay/books/thread_lives.hpp"
#include "replay/scan/filter.hpp"
#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo::replay {
namespace {

using store::Account;
using test::RecordingBuilder;
using Lines = std::vector<std::string>;

constexpr auto user_context = static_cast<std::uint64_t>(PERF_CONTEXT_USER);

class LineSink final : public SampleSink {
 public:
  explicit LineSink(std::function<std::string(const Sample&)> describe) : describe_{std::move(describe)} {}
  void add(const Sample& sample) override { lines.push_back(describe_(sample)); }

  Lines lines;

 private:
  std::function<std::string(const Sample&)> describe_;
};

Lines replay_lines(const RecordingBuilder& builder, std::function<std::string(const Sample&)> describe) {
  Session session{perfdata::Recording::from_bytes(builder.file()), {}};
  LineSink sink{std::move(describe)};
  session.scan({{.context = true, .offsets = true}}, {std::array<SampleSink*, 1>{&sink}});
  return sink.lines;
}

std::string leaf_name(const Sample& sample) { return sample.leaf.location->function->name; }

Account account_of(const RecordingBuilder& builder) {
  Session session{perfdata::Recording::from_bytes(builder.file()), {.threads = 3}};
  return session.check({});
}

std::string warning_text(const Account& account, std::string_view code) {
  for (const auto& warning : account.ledger.warnings()) {
    if (warning.code == code) return warning.message + "; " + warning.remedy;
  }
  return {};
}

RecordingBuilder with_samples(int count) {
  RecordingBuilder builder;
  for (int i = 0; i < count; ++i) builder.sample({});
  return builder;
}

TEST(AddressSpaces, EveryOldStateAgreesWithAPlainArray) {
  std::mt19937 random{5};
  AddressSpaces spaces;
  using Offsets = std::array<std::uint64_t, 200>;  // 0 where nothing is mapped.
  std::vector<std::pair<SpaceId, Offsets>> states(1);
  for (std::uint64_t step = 1; step < 600; ++step) {
    auto [space, offsets] = states[states.size() - 1 - random() % std::min<std::size_t>(states.size(), 3)];
    const std::uint64_t start = random() % 170;
    // Small ones seldom overlap, and pile up on top.
    const std::uint64_t end = start + random() % (step < 200 ? 3 : 30);
    for (auto at = start; at < end; ++at) offsets[at] = step * 1000 + at - start;
    states.emplace_back(spaces.with(space, {RuntimeAddress{start}, RuntimeAddress{end}, FileOffset{step * 1000}}),
                        offsets);
  }
  for (const auto& [space, offsets] : states) {
    for (std::uint64_t at = 0; at < offsets.size(); ++at) {
      const Mapping* mapping = spaces.find(space, RuntimeAddress{at});
      ASSERT_EQ(mapping != nullptr ? raw(mapping->offset_of(RuntimeAddress{at})) : 0, offsets[at]);
    }
  }
}

TEST(History, AnAddressMeansWhatWasMappedAtThatTime) {
  RecordingBuilder builder;
  builder.sample({1, 0x1010, 50}).sample({1, 0x1010, 15}).sample({2, 0x1010, 50}).sample({1, 0x1010, 5});
  builder.mmap(1, 0x1000, 0x100, "/absent/first", 10).task(PERF_RECORD_FORK, 2, 1, 20);
  builder.mmap(1, 0x1000, 0x100, "/absent/second", 30);
  EXPECT_EQ(replay_lines(builder, leaf_name), (Lines{"second+0x10", "first+0x10", "first+0x10", "[unknown]"}));
}

TEST(History, NamesFollowForksRenamesAndReusedIds) {
  RecordingBuilder builder;
  builder.comm(1, "shell", 10).task(PERF_RECORD_FORK, 2, 1, 20).comm(2, "make", 30).task(PERF_RECORD_FORK, 2, 1, 40);
  builder.sample({1, 0, 5})
      .sample({2, 0, 25})
      .sample({2, 0, 35})
      .sample({2, 0, 45})
      .sample({9, 0, 45})
      .sample({0, 0, 45});
  EXPECT_EQ(
      replay_lines(builder, [](const Sample& sample) { return sample.comm->name + " " + sample.comm_then->name; }),
      (Lines{"shell :1", "shell shell", "make make", "shell shell", ":9 :9", "swapper swapper"}));
}

TEST(History, AKernelThatTheFileDoesNotIdentifyGetsNoNamesFromThisOne) {
  RecordingBuilder builder;
  builder.mmap(UINT32_MAX, 0xffffffff81000000, 0x7000000, "[kernel.kallsyms]_text");
  builder.mmap(UINT32_MAX, 0xffffffff82000000, 0x1000, "/lib/modules/snd-hda.ko.xz");
  builder.mmap(UINT32_MAX, UINT64_MAX, 0x1000, "[kernel.kallsyms]");
  for (const std::uint64_t ip : {0xffffffff81100000, 0xffffffff82000010})
    builder.sample({.ip = ip, .misc = PERF_RECORD_MISC_KERNEL});
  EXPECT_EQ(replay_lines(builder, leaf_name),
            (Lines{"[kernel.kallsyms]+0xffffffff81100000", "[snd_hda]+0xffffffff82000010"}));
}

TEST(History, AnUnloadedKernelProgramNamesNothing) {
  constexpr std::uint64_t start = 0xffffffffc0000000;
  constexpr std::uint64_t name = 0x676f7270;  // "prog"
  constexpr std::uint64_t removed = std::uint64_t{1} << 48;
  RecordingBuilder builder;
  builder.words(PERF_RECORD_KSYMBOL, {start, 0x100, name}, 0, 0, 10)
      .words(PERF_RECORD_KSYMBOL, {start, 0x100 | removed, name}, 0, 0, 30);
  for (const std::uint64_t time : {20U, 40U})
    builder.sample({.ip = start + 8, .time = time, .misc = PERF_RECORD_MISC_KERNEL});
  EXPECT_EQ(replay_lines(builder, leaf_name), (Lines{"prog", "[unknown]"}));
}

TEST(Stacks, AChainThatLeadsNowhereGetsAMarkedRoot) {
  RecordingBuilder builder;
  builder.mmap(42, 0x1000, 0x100, "/absent/app").sample({.ip = 0x1010, .chain = {user_context, 0x1010, 0x77}});
  std::vector<std::uint64_t> longest(128, 0x77);
  longest[0] = user_context;
  builder.sample({.chain = longest});
  EXPECT_EQ(replay_lines(builder, [](const Sample& sample) { return sample.stack.back().location->function->name; }),
            (Lines{"[truncated: no frame pointer]", "[truncated: depth limit]"}));
}

std::string stack_text(const Sample& sample) {
  std::string text;
  for (const auto& frame : sample.stack) text += frame.location->function->name + ';';
  return text;
}

TEST(Stacks, DeferredUserFramesAreJoinedOrMarkedAsMissing) {
  RecordingBuilder builder;
  builder.mmap(42, 0x400000, 0x10000, "/absent/app");
  for (const std::uint64_t cookie : {7U, 8U}) builder.sample({.chain = {perfdata::context_user_deferred, cookie}});
  builder.sample({.chain = {user_context, 0x401000, -std::uint64_t{900}, 0x402000}});
  builder.words(perfdata::record_type::callchain_deferred, {7, 2, 0x401000, 0x403000}, 0, 42, 2000);
  const Lines stacks = replay_lines(builder, stack_text);
  ASSERT_EQ(stacks.size(), 3U);
  EXPECT_TRUE(test::contains(stacks[0], "0x1000;app+0x3000;"));
  EXPECT_TRUE(stacks[1].ends_with("0x1000;[truncated: user frames missing];")) << stacks[1];
  EXPECT_EQ(stacks[2], stacks[1]) << "an unknown context";
}

TEST(Stacks, GeneratedCodeIsNoRoot) {
  RecordingBuilder builder;
  builder.mmap(42, 0x400000, 0x10000, "//anon").sample({.chain = {user_context, 0x401000, 0x402000}});
  EXPECT_TRUE(replay_lines(builder, stack_text).at(0).ends_with("[truncated: no frame pointer];"));
}

TEST(Account, ARecordThatIsNamedButNotUsedIsNoSecret) {
  const auto builder = with_samples(1).words(perfdata::record_type::stat, {1, 0, 5, 1, 1});
  EXPECT_TRUE(test::contains(warning_text(account_of(builder), "unused-records"), "STAT"));
}

TEST(Account, LostSwitchesAreNotLostSamples) {
  auto builder = with_samples(100).words(PERF_RECORD_LOST, {1, 1000});
  for (int record = 0; record < 900; ++record) builder.words(PERF_RECORD_SWITCH, {}, 0, 42, 1000);
  const Account account = account_of(builder);
  EXPECT_EQ(account.lost, 100U);
  EXPECT_EQ(account.lost_others, 900U);
}

TEST(Account, TheShareOfUnnamedSamplesIsOfOneEvent) {
  RecordingBuilder builder;
  builder.event_count = 2;
  builder.mmap(42, 0x400000, 0x10000, "/absent/app");
  for (int sample = 0; sample < 1000; ++sample)
    builder.sample({.ip = sample < 100 ? 0x401000U : 0x10U, .id = sample < 100 ? 1U : 2U});
  EXPECT_TRUE(test::contains(warning_text(account_of(builder), "unresolved"), "100.00% of samples"));
}

/// Threads count some amount, and only a part of it is sampled. Some report their counts, and some do not.
TEST(Books, StandInsMakeUpExactlyWhatEachCommandLacks) {
  std::mt19937 random{11};
  for (int round = 0; round < 50; ++round) {
    RecordingBuilder builder;
    const bool reports = round % 2 == 0;
    std::map<std::string, std::uint64_t> counted;
    std::uint64_t all = 0;
    builder.comm(10, "parent");
    for (std::uint32_t tid = 11, end = tid + 1 + static_cast<std::uint32_t>(random() % 30); tid < end; ++tid) {
      const std::string name = "command" + std::to_string(random() % 3);
      const std::uint64_t born = 1'000'000ULL * tid;
      const std::uint64_t samples = random() % 5;
      const std::uint64_t count = 100 * samples + 600 + random() % 1000;
      builder.task(PERF_RECORD_FORK, tid, 10, born).comm(tid, name, born + 1);
      for (std::uint64_t sample = 0; sample < samples; ++sample)
        builder.sample({.tid = tid, .time = born + 10 + sample});
      builder.task(PERF_RECORD_EXIT, tid, 10, born + 5000);
      if (reports) builder.words(PERF_RECORD_READ, {tid * 0x1'0000'0001ULL, count, 1}, 0, tid, born + 5001);
      counted[name] += count;
      all += count;
    }
    builder.metadata("counted=0\t10\t" + std::to_string(all) + "\ncpu_time=1\t90000000\t0\t0\t0\t0\t0\n");

    std::map<std::string, std::uint64_t> shown;
    std::uint64_t all_shown = 0;
    replay_lines(builder, [&](const Sample& sample) {
      shown[sample.comm_then->name] += sample.period;
      all_shown += sample.period;
      EXPECT_EQ(sample.count == 0, leaf_name(sample) == "[unsampled]");
      return "";
    });
    EXPECT_EQ(all_shown, all) << round;
    for (const auto& [name, count] : reports ? counted : decltype(counted){})
      EXPECT_NEAR(static_cast<double>(shown[name]), static_cast<double>(count), 30) << round;
  }
}

TEST(Waits, PerfsOwnAreReadFromTheRawData) {
  std::string bytes;
  const auto sink = perfdata::make_stream_sink([&](Bytes part) { bytes += as_text(part); });
  const perf_event_attr attr{.type = PERF_TYPE_SOFTWARE,
                             .config = PERF_COUNT_SW_BPF_OUTPUT,
                             .sample_period = 1,
                             .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW};
  sink->begin({.events = {{"offcpu-time", attr, {1}}}});
  perfdata::ByteBuilder record;
  const auto start = record.begin_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
  for (const std::uint64_t word : {~std::uint64_t{0}, std::uint64_t{0}, perfdata::summed_waits_time}) record.u64(word);
  const std::array<std::uint64_t, 7> wait{42 * 0x1'0000'0001ULL, 300'000'000, 3, user_context, 0x401000, 0x402000, 0};
  record.u32(sizeof wait + 4);
  record.put(bytes_of(wait));
  record.u32(0);
  record.end_record(start);
  sink->write(record.bytes());
  sink->finish();

  Session session{perfdata::Recording::from_bytes(bytes), {}};
  LineSink lines{[](const Sample& sample) {
    return fmt::format("{} {} {:x} {}", raw(sample.tid), sample.period, raw(sample.leaf.address), sample.stack.size());
  }};
  session.scan({{.context = true, .offsets = true}}, {std::array<SampleSink*, 1>{&lines}});
  EXPECT_EQ(lines.lines, Lines{"42 300000000 401000 3"}) << "two frames and a marker";
  EXPECT_TRUE(session.events()[0]->counts_nanoseconds());
  EXPECT_LT(raw(session.recording().index().last_sample_time), perfdata::summed_waits_time);
}

TEST(Account, NeverAddsTheTwoTotalsOfLoss) {
  auto builder = with_samples(900);
  builder.words(PERF_RECORD_LOST, {1, 60}).words(PERF_RECORD_LOST, {1, 40}).words(PERF_RECORD_LOST_SAMPLES, {100});
  const auto account = account_of(builder);
  EXPECT_EQ(std::tuple(account.lost_events, account.lost_samples, account.lost), std::tuple(100U, 100U, 100U));
  EXPECT_TRUE(test::contains(warning_text(account, "lost-samples"), "lost 100 of 1,000 samples (10.00%)"));
}

TEST(Account, LostSamplesAloneWarnAboveFivePercent) {
  EXPECT_FALSE(account_of(with_samples(95).words(PERF_RECORD_LOST_SAMPLES, {5})).ledger.has("lost-samples"));
  EXPECT_TRUE(account_of(with_samples(95).words(PERF_RECORD_LOST_SAMPLES, {6})).ledger.has("lost-samples"));
}

TEST(Account, AddsUpThrottledTimeForEachStream) {
  auto builder = with_samples(1);
  builder.words(PERF_RECORD_THROTTLE, {100, 1, 7}).words(PERF_RECORD_THROTTLE, {150, 1, 8});
  builder.words(PERF_RECORD_UNTHROTTLE, {400, 1, 7}).words(PERF_RECORD_UNTHROTTLE, {450, 1, 8});
  EXPECT_TRUE(test::contains(warning_text(account_of(builder), "throttled"), "2 times, for 600 ns"));
}

TEST(Account, CountsWhatItDropsAndGoesOn) {
  auto builder = with_samples(2);
  builder.event_count = 2;
  builder.sample({.id = 99}).sample({.misc = PERF_RECORD_MISC_GUEST_USER});
  builder.words(PERF_RECORD_SAMPLE, {1, 0x1000, 42, 1000, 77, 500})
      .words(PERF_RECORD_AUX, {0, 8, 0x1 | 0x4})
      .sample({});
  const auto account = account_of(builder);
  EXPECT_EQ(account.total.samples, 3U);
  EXPECT_EQ(account.tally.invalid_chains.period, 77U);
  EXPECT_FALSE(account.complete);
  for (const auto* code :
       {"unknown-ids", "guest-samples", "invalid-chains", "aux-lost", "aux-partial", "few-samples"}) {
    EXPECT_TRUE(account.ledger.has(code)) << code;
  }
}

TEST(Account, SaysWhenTheCommandCrashed) {
  EXPECT_TRUE(test::contains(warning_text(account_of(with_samples(1).metadata("exit_status=139")), "command-signalled"),
                             "SIGSEGV"));
  EXPECT_FALSE(account_of(with_samples(1).metadata("exit_status=1")).ledger.has("command-signalled"));
}

TEST(Account, NamesTheBinariesThatHideSamples) {
  const auto account = account_of(with_samples(200).mmap(42, 0x400000, 0x10000, "/absent/app"));
  ASSERT_EQ(account.ledger.warnings().size(), 1U);
  EXPECT_TRUE(test::contains(warning_text(account, "unresolved"), "missing: /absent/app (100.00%)"));
}

TEST(ThreadLives, AnExecWhoseMappingsWereLostIsNoDetachment) {
  const auto is_detached = [](std::uint64_t exit_ns, bool loses_later) {
    RecordingBuilder builder = with_samples(1);
    builder.words(PERF_RECORD_COMM, {42 | std::uint64_t{42} << 32, 'x'}, PERF_RECORD_MISC_COMM_EXEC, 42, 1000);
    builder.task(PERF_RECORD_EXIT, 42, 1, exit_ns);
    if (loses_later) builder.words(PERF_RECORD_LOST, {1, 9}, 0, 7, exit_ns + 1);
    return ThreadLives{perfdata::Recording::from_bytes(builder.file())}.all().back().was_detached;
  };
  EXPECT_TRUE(is_detached(50'000'000, false));
  EXPECT_TRUE(is_detached(2000, true));
  EXPECT_FALSE(is_detached(50'000'000, true));
}

TEST(ThreadLives, LeaveOutAWakerOfAnotherProgram) {
  RecordingBuilder builder = with_samples(1).comm(42, "app", 1000);
  builder.words(PERF_RECORD_COMM, {7 | std::uint64_t{7} << 32, 'x'}, 0, UINT32_MAX, 2000);
  EXPECT_EQ(ThreadLives{perfdata::Recording::from_bytes(builder.file())}.all().back().tid, Tid{42});
}

TEST(Waits, OfSwitchesAloneAreTheSameOnAnyNumberOfThreads) {
  // Each of two rings has a thread that runs for 30 ns and waits for 70. The second ring is written first.
  constexpr std::uint64_t rounds = 40'000;
  RecordingBuilder builder;
  builder.metadata("off_cpu=1");
  for (const std::uint32_t tid : {43U, 42U}) {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      builder.words(PERF_RECORD_SWITCH, {}, 0, tid, 1000 + 100 * round);
      builder.words(PERF_RECORD_SWITCH, {}, PERF_RECORD_MISC_SWITCH_OUT, tid, 1030 + 100 * round);
    }
  }
  for (const unsigned threads : {1U, 3U}) {
    Session session{perfdata::Recording::from_bytes(builder.file()), {.threads = threads}};
    EXPECT_TRUE(session.recording().index().side_band.empty()) << "memory would grow with them";
    session.check({});
    ASSERT_EQ(session.thread_times().size(), 2U);
    for (const store::ThreadTime& thread : session.thread_times())
      EXPECT_EQ(std::tuple(thread.on_cpu_ns(), thread.waits), std::tuple(30 * rounds, rounds - 1));
  }
}

TEST(Waits, LeaveOutTheTimeInWhichRecordsWereLost) {
  // 42 seems to wait from 1100 to 9200, and 43 to run from 1199 on. The ring was full from 1200 to 9000.
  for (const bool is_full_at_the_end : {false, true}) {
    RecordingBuilder builder;
    builder.metadata("off_cpu=1\nattach_time_ns=1000\nend_time_ns=10000");
    builder.words(PERF_RECORD_SWITCH, {}, PERF_RECORD_MISC_SWITCH_OUT, 42, 1100);
    builder.words(PERF_RECORD_SWITCH, {}, 0, 43, 1199);
    builder.words(PERF_RECORD_LOST, {1, 500}, 0, 7, 9000);
    builder.words(PERF_RECORD_SWITCH, {}, 0, 42, 9200);
    builder.words(PERF_RECORD_SWITCH, {}, 0, 43, 9499);
    if (is_full_at_the_end) builder.words(PERF_RECORD_LOST, {1, 5});
    Session session{perfdata::Recording::from_bytes(builder.file()), {}};
    EXPECT_TRUE(
        test::contains(warning_text(session.check({}), "waits-unknown"), is_full_at_the_end ? "8.30 us" : "7.80 us"));
    const std::uint64_t end = is_full_at_the_end ? 9500 : 10000;
    ASSERT_EQ(session.thread_times().size(), 2U);
    for (const store::ThreadTime& thread : session.thread_times()) {
      EXPECT_EQ(thread.wall_ns, 200 + end - 9000);
      EXPECT_EQ(thread.on_cpu_ns(), thread.tid == Tid{42} ? 100 + end - 9200 : 1 + end - 9499);
    }
  }
}

TEST(Waits, RunningAndWaitingAddUpAndAnOpenWaitEndsWithTheRecording) {
  RecordingBuilder builder;
  builder.metadata("off_cpu=1\nend_time_ns=2000").comm(42, "app", 1000);
  builder.words(PERF_RECORD_SWITCH, {}, 0, 42, 1000);
  builder.words(PERF_RECORD_SWITCH, {}, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 42, 1100);
  builder.words(PERF_RECORD_SWITCH, {}, 0, 42, 1150)
      .words(PERF_RECORD_SWITCH, {}, PERF_RECORD_MISC_SWITCH_OUT, 42, 1250);
  builder.event_count = 4;  // The fourth counts context switches.
  builder.mmap(42, 0x1000, 0x100, "/absent/app").sample({.ip = 0x1010, .time = 1249, .period = 1, .id = 4});

  Session session{perfdata::Recording::from_bytes(builder.file()), {}};
  session.check({});
  ASSERT_EQ(session.thread_times().size(), 1U);
  const store::ThreadTime thread = session.thread_times()[0];
  EXPECT_EQ(std::tuple(thread.wall_ns, thread.on_cpu_ns(), thread.preempted_ns), std::tuple(1000U, 200U, 50U));
  const auto describe = [](const Sample& s) {
    return s.event->name + " " + std::to_string(s.period) + " " + leaf_name(s);
  };
  EXPECT_EQ(replay_lines(builder, describe),
            (Lines{"context-switches 1 app+0x10", "off-cpu 50 [runnable]", "off-cpu 750 app+0x10"}));
}

TEST(Filter, TakesTimesInSecondsAndInPercent) {
  const auto recording = perfdata::Recording::from_bytes(
      RecordingBuilder{}.sample({.time = 1'000'000'000}).sample({.time = 2'000'000'000}).file());
  const auto accepts = [&](const char* range, std::uint64_t time) {
    return Filter{{.time = range}, recording, {}}.accepts(store::Gap{Timestamp{time}});
  };
  EXPECT_TRUE(accepts("1.000000001,", 1'000'000'001));
  EXPECT_FALSE(accepts("1.000000001,", 1'000'000'000));
  EXPECT_TRUE(accepts("10%/2", 1'100'000'000));
  EXPECT_FALSE(accepts("0%-10%", 1'100'000'000));
  EXPECT_TRUE(accepts("50%-100%", 2'000'000'000));
  for (const auto* bad : {"2,1", "soon", "60%/2", "10%/0"}) EXPECT_THROW(accepts(bad, 0), UsageError) << bad;
}

}  // namespace
}  // namespace hodo::replay
