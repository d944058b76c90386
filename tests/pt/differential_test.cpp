// Random runs in every form that processors emit, decoded here and by libipt, against what was simulated.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/core/ids.hpp"
#include "pt/common_instruction.hpp"
#include "pt/simulated_processor.hpp"
#include "trace/flow/leg_maker.hpp"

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

std::vector<Address> listed_addresses(const Simulation& run, trace::SummaryOptions options) {
  std::vector<Address> addresses;
  options.detail = trace::SummaryOptions::Detail::addresses;
  options.write = [&](std::string_view block) {
    for (std::size_t at = 0; at < block.size(); at += sizeof(Address))
      addresses.push_back(load<Address>(&to_bytes(block)[at]));
  };
  summary_of(run.trace.bytes(), run.memory, run.config, options);
  return addresses;
}

/// What is left when the instructions are not listed: how many ran up to each event, the events, and the time at which
/// each function was left.
struct Outline {
  std::string events;
  std::vector<std::tuple<std::uint64_t, Tsc, Move::Kind, std::uint32_t, Address>> moves;
  std::map<std::uint32_t, std::array<std::uint64_t, 4>> counts;
  std::size_t legs_from_graph = 0;
};

Outline outline_of(Bytes bytes, const CodeSource& code, const Config& config, std::optional<std::size_t> graph_memory) {
  trace::FunctionTable table;
  trace::FunctionCache functions{table};
  // Numbers that do not depend on the order in which functions are met.
  const auto place_of = [&](std::uint32_t function) {
    return static_cast<std::uint32_t>(table.name_of(function).entry_offset);
  };
  BlockGraph graph{config, &functions, graph_memory.value_or(0)};
  PathCache cache{config};
  LegList legs;
  const Outlining outlining{graph, legs};
  Outline outline;
  std::uint64_t instructions = 0;
  for (Decoder decoder{config, split_stream(std::span{&bytes, 1}).front()}; !decoder.done();) {
    legs.clear();
    const Batch batch = decoder.next(cache, code, graph_memory ? &outlining : nullptr);
    outline.legs_from_graph += legs.size();
    for (const Step& step : batch.steps) trace::add_legs(step, code, &functions, legs);
    for (const Leg& leg : legs.all()) {
      instructions += leg.counts.instructions();
      auto& counts = outline.counts[place_of(leg.function)];
      counts = {counts[0] + leg.counts.instructions(), counts[1] + leg.counts.taken_branches(),
                counts[2] + leg.counts.calls(), counts[3] + leg.counts.returns()};
      const Move move = leg.move();
      if (move.kind == Move::Kind::none) continue;
      const bool lands = move.kind != Move::Kind::untraced_return;
      outline.moves.emplace_back(instructions, leg.tsc, move.kind, lands ? place_of(move.landing.function) : 0,
                                 move.is_jump() ? 0 : move.address);
    }
    if (!batch.events.empty())
      outline.events += fmt::format("{}: {}", instructions, text_of({batch.events.begin(), batch.events.end()}));
  }
  return outline;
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

TEST(Graph, GivesWhatThePathsGiveEvenWhereTraceOrCodeIsDamaged) {
  std::size_t legs_from_graph = 0;
  for (unsigned seed = 0; seed < 96; ++seed) {
    SCOPED_TRACE(seed);
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    std::vector<std::byte> bytes{run.trace.bytes().begin(), run.trace.bytes().end()};
    std::mt19937 random{seed};
    for (int i = 0; seed % 3 == 1 && i < 20; ++i) bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    Memory memory;
    for (const Memory::Image& image : run.memory.images()) {
      if (seed % 3 != 2 || image.start != 0x401000) memory.add(image.start, image.bytes);
    }
    const Outline by_paths = outline_of(bytes, memory, run.config, std::nullopt);
    const Outline by_graph = outline_of(bytes, memory, run.config, seed % 5 == 0 ? 2000 : 1 << 20);
    EXPECT_TRUE(by_graph.events == by_paths.events);
    ASSERT_EQ(by_graph.moves.size(), by_paths.moves.size());
    for (std::size_t index = 0; index < by_graph.moves.size(); ++index)
      ASSERT_EQ(by_graph.moves[index], by_paths.moves[index]);
    EXPECT_EQ(by_graph.counts, by_paths.counts);
    legs_from_graph += by_graph.legs_from_graph;
  }
  EXPECT_GT(legs_from_graph, 5000U);
}

TEST(Time, PacketsThatAreReadAheadGetTheTimesThatTheyGetOneByOne) {
  Memory memory;
  memory.add(0x1000, {0x90, 0x75, 0xfd, 0x90, 0xff, 0xe0});  // 1: nop; jne 1b; nop; jmp *rax
  std::mt19937 random{1};
  TraceBuilder trace;
  trace.packet(ppt_psb).tsc(1'000'000).tma(0, 0).cbr(36).mode(ptem_64bit).fup(0x1000).packet(ppt_psbend);
  const auto tick = [&, mtc = std::uint8_t{0}]() mutable {
    if (random() % 4 != 0) trace.cyc(1 + random() % (random() % 50 == 0 ? 5000 : 50));
    if (random() % 8 == 0) trace.packet(ppt_pad);
    if (random() % 700 == 0 || (mtc < 100 && random() % 30 == 0)) trace.mtc(++mtc);
  };
  for (auto next = tick; trace.bytes().size() < 30'000;) {
    next();
    trace.tnt("TTN");
    next();
    trace.tip(0x1000);
  }
  const Config config{.timing = {true, 200, 2, 3, 24}};
  const Bytes bytes = trace.bytes();
  std::vector<Tsc> times;
  PathCache cache{config};
  for (Decoder decoder{config, split_stream(std::span{&bytes, 1}).front()}; !decoder.done();) {
    decoder.pause_at(0);
    for (const Step& step : decoder.next(cache, memory).steps)
      times.insert(times.end(), step.path->instructions, step.tsc);
  }
  EXPECT_GT(std::set(times.begin(), times.end()).size(), 1000U);
  EXPECT_TRUE(decode(trace, memory, config).times == times);
}

TEST(Instructions, TheCommonOnesAreDecodedAsZydisDecodesThem) {
  std::size_t common = 0;
  std::mt19937 random{1};
  for (const std::string_view prefix : {"", "\x66", "\x41", "\x48", "\x66\x44", "\x66\x4f"}) {
    for (unsigned code = 0; code < 1 << 17; ++code) {
      std::string bytes{prefix};
      if (code >> 16 != 0) bytes += '\x0f';
      bytes += {static_cast<char>(code >> 8), static_cast<char>(code)};
      while (bytes.size() < max_instruction_size) bytes += static_cast<char>(random());
      const Instruction ours = decode_common_instruction(to_bytes(bytes).data(), 0x1000);
      if (ours.size == 0) continue;
      ++common;
      // With fewer bytes than the longest instruction has, only Zydis is asked.
      const Instruction zydis =
          decode_instruction(to_bytes(bytes).first(max_instruction_size - 1), 0x1000, Mode::bits_64);
      ASSERT_EQ(std::tie(ours.size, ours.transfer, ours.flags, ours.target),
                std::tie(zydis.size, zydis.transfer, zydis.flags, zydis.target))
          << std::hex << code;
    }
  }
  EXPECT_GT(common, 200'000U);
}

TEST(Summary, GivesTheSameAddressesAndTotalsOnAnyNumberOfThreads) {
  for (unsigned seed = 0; seed < 32; seed += 3) {
    const Simulation run = simulate(seed, Habits::of_seed(seed), run_length);
    for (const unsigned threads : {1U, 2U, 7U}) {
      SCOPED_TRACE(fmt::format("seed {}, {} threads", seed, threads));
      trace::SummaryOptions options{.threads = threads, .segment_size = 100};
      EXPECT_TRUE(same_addresses(listed_addresses(run, options), run.addresses));
      for (const auto detail : {trace::SummaryOptions::Detail::totals, trace::SummaryOptions::Detail::profile}) {
        options.detail = detail;
        const trace::Summary summary = summary_of(run.trace.bytes(), run.memory, run.config, options);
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
