// Random runs in every form that processors emit, decoded here and by libipt, against what was simulated.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/core/ids.hpp"
#include "pt/simulated_processor.hpp"

namespace hodo::pt::test {
namespace {

constexpr unsigned seed_count = 64;
constexpr std::size_t run_length = 4000;

::testing::AssertionResult same_addresses(const std::vector<Address>& actual, const std::vector<Address>& expected) {
  if (actual == expected) return ::testing::AssertionSuccess();
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  return ::testing::AssertionFailure() << fmt::format("instruction {} of {} is {:#x}, not {:#x}", got - actual.begin(),
                                                      expected.size(), got == actual.end() ? 0 : *got,
                                                      wanted == expected.end() ? 0 : *wanted);
}

bool is_subsequence(const std::vector<Address>& part, const std::vector<Address>& whole) {
  auto at = whole.begin();
  return std::all_of(part.begin(), part.end(), [&](Address address) {
    at = std::find(at, whole.end(), address);
    return at != whole.end() && *at++ == address;
  });
}

std::string text_of(const std::vector<FlowEvent>& events) {
  std::string text;
  for (const FlowEvent& event : events) {
    text += fmt::format("{} {} {:#x} {:#x} {:#x} {:#x} at {} time {} {}\n", raw(event.kind), raw(event.cause),
                        event.flags, event.from, event.to, event.payload, event.offset, event.tsc, event.estimated_tsc);
  }
  return text;
}

std::vector<Address> addresses_from_pipeline(const Trace& trace, const trace::SummaryOptions& options) {
  std::vector<Address> addresses;
  trace::write_addresses(trace, options, [&](std::string_view block) {
    for (std::size_t at = 0; at < block.size(); at += sizeof(Address))
      addresses.push_back(load<Address>(&to_bytes(block)[at]));
  });
  return addresses;
}

TEST(Differential, AgreesWithLibiptAndTheSimulation) {
  for (unsigned seed = 0; seed < seed_count; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    const Decoded ours = decode(run.trace, run.memory, run.config);
    const Reference libipt = decode_with_libipt(run.trace.bytes(), run.memory);

    EXPECT_TRUE(same_addresses(ours.addresses, run.addresses));
    EXPECT_EQ(libipt.error, "");
    EXPECT_TRUE(same_addresses(libipt.addresses, ours.addresses));
    EXPECT_EQ(ours.gaps(), std::vector(run.overflows, GapCause::overflow));
    EXPECT_TRUE(std::is_sorted(ours.times.begin(), ours.times.end()));

    std::vector<std::uint64_t> values;
    for (const FlowEvent& event : ours.events_of(FlowEvent::Kind::ptwrite)) values.push_back(event.payload);
    EXPECT_EQ(values, run.ptwrites);
    const auto is_abort = [](const FlowEvent& event) { return (event.flags & flag::tx_abort) != 0; };
    const auto transactions = ours.events_of(FlowEvent::Kind::transaction);
    EXPECT_EQ(std::count_if(transactions.begin(), transactions.end(), is_abort), run.aborts);
  }
}

TEST(Differential, StepsOverPebsAndEventTracePackets) {
  for (unsigned seed = 0; seed < 16; ++seed) {
    Habits habits = Habits::of_seed(seed);
    habits.pebs_and_event_trace = true;
    const Simulation run = simulate(seed, habits, run_length);
    const Decoded ours = decode(run.trace, run.memory, run.config);
    EXPECT_TRUE(same_addresses(ours.addresses, run.addresses)) << seed;
    EXPECT_TRUE(ours.gaps().empty()) << seed;
    EXPECT_FALSE(ours.events_of(FlowEvent::Kind::control_flow).empty());
  }
}

TEST(Segments, JoinExactlyHoweverTheBytesAreCutAndHoweverSmallTheCache) {
  for (unsigned seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    std::vector<Bytes> pieces;
    std::mt19937 random{seed};
    for (Bytes rest = run.trace.bytes(); !rest.empty(); rest = rest.subspan(pieces.back().size())) {
      pieces.push_back(rest.first(std::min<std::size_t>(rest.size(), random() % 400)));
    }
    ASSERT_GT(split_stream(pieces, 50).size(), 5U);

    const Decoded whole = decode(run.trace, run.memory, run.config);
    const Decoded joined = decode(pieces, run.memory, run.config, 50, 100'000);
    EXPECT_TRUE(same_addresses(joined.addresses, whole.addresses));
    EXPECT_TRUE(joined.times == whole.times);
    EXPECT_TRUE(text_of(joined.events) == text_of(whole.events));
  }
}

TEST(Pipeline, GivesTheSameAddressesAndTotalsOnAnyNumberOfThreads) {
  for (unsigned seed = 0; seed < 32; seed += 3) {
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    const Trace trace = trace_of(run.trace.bytes(), run.memory, run.config);
    for (const unsigned threads : {1U, 2U, 7U}) {
      SCOPED_TRACE(fmt::format("seed {}, {} threads", seed, threads));
      const trace::SummaryOptions options{.threads = threads, .segment_size = 100};
      EXPECT_TRUE(same_addresses(addresses_from_pipeline(trace, options), run.addresses));
      for (const trace::Summary& summary : {trace::count_trace(trace, options), trace::profile_trace(trace, options)}) {
        EXPECT_EQ(summary.instructions, run.addresses.size());
        EXPECT_EQ(summary.taken_branches, run.taken_branches);
        EXPECT_EQ(summary.calls, run.calls);
        EXPECT_EQ(summary.returns, run.returns);
        EXPECT_EQ(summary.overflows, run.overflows);
        EXPECT_EQ(summary.errors, 0U);
      }
    }
  }
}

TEST(Gaps, WithheldCodeNeverLeadsToAnInstructionThatDidNotRun) {
  for (unsigned seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    const Habits habits = Habits::of_seed(seed);
    Simulation run = simulate(seed, habits, run_length);
    Memory partial;
    for (const Memory::Image& image : run.memory.images()) {
      if (image.start != 0x401000) partial.add(image.start, image.bytes);
    }
    run.config.resume_at_targets = !habits.defers_tips;
    const Decoded ours = decode(run.trace, partial, run.config);
    const auto gaps = ours.gaps();
    EXPECT_GT(std::count(gaps.begin(), gaps.end(), GapCause::missing_code), 0);
    EXPECT_GT(ours.addresses.size(), run_length / 10);
    EXPECT_TRUE(is_subsequence(ours.addresses, run.addresses));
  }
}

TEST(Gaps, DamageCostsAtMostThePeriodsItTouches) {
  for (unsigned seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    std::vector<std::byte> bytes{run.trace.bytes().begin(), run.trace.bytes().end()};
    std::mt19937 random{seed};
    for (int i = 0; i < 20; ++i) bytes[random() % (bytes.size() / 3)] = static_cast<std::byte>(random());
    const Bytes damaged{bytes};

    const Decoded ours = decode(std::span{&damaged, 1}, run.memory, run.config, 200);
    constexpr std::ptrdiff_t tail = run_length / 3;
    ASSERT_GT(std::ssize(ours.addresses), tail);
    EXPECT_TRUE(std::equal(run.addresses.end() - tail, run.addresses.end(), ours.addresses.end() - tail));
  }
}

TEST(Gaps, ATraceThatIsCutShortGivesAPrefixAndNoError) {
  const Simulation run = simulate(4, Habits::of_seed(4), 300);
  for (std::size_t size = 0; size < run.trace.bytes().size(); ++size) {
    const Bytes prefix = run.trace.bytes().first(size);
    const Decoded ours = decode(std::span{&prefix, 1}, run.memory, run.config, size);
    ASSERT_LE(ours.addresses.size(), run.addresses.size());
    EXPECT_TRUE(std::equal(ours.addresses.begin(), ours.addresses.end(), run.addresses.begin())) << size;
    EXPECT_TRUE(ours.gaps().empty()) << size;
  }
}

}  // namespace
}  // namespace hodo::pt::test
