// Single sequences, written out in full: time, errata, filters and gaps.

#include <gtest/gtest.h>

#include "pt/trace_builder.hpp"

namespace hodo::pt::test {
namespace {

using Addresses = std::vector<Address>;
using Gaps = std::vector<GapCause>;

/// 1000 nop; 1001 je 1000; 1003 call 1010; 1008 jmp *rax; 100a syscall; 1010 nop; 1011 ret
Memory small_program() {
  Memory memory;
  memory.add(0x1000, {0x90, 0x74, 0xfd, 0xe8, 8, 0, 0, 0, 0xff, 0xe0, 0x0f, 0x05, 0xcc, 0xcc, 0xcc, 0xcc, 0x90, 0xc3});
  return memory;
}

constexpr Config timed{.timing = {true, 100, 1, 3, 20}};

std::vector<Tsc> clock_readings(const TraceBuilder& trace, const Timing& timing, Tsc reference = 0) {
  Clock clock{timing, reference};
  std::vector<Tsc> readings;
  bool after_cyc = false;
  PacketReader reader{trace.bytes()};
  for (Packet packet = reader.next(); packet.type != PacketType::end; packet = reader.next()) {
    if (packet.is_timing()) clock.advance(packet, after_cyc, reader);
    after_cyc = packet.type == PacketType::cyc;
    readings.push_back(clock.now());
  }
  return readings;
}

TEST(Clock, CountsMtcsFromTheTma) {
  const auto readings =
      clock_readings(TraceBuilder{}.mtc(1).tsc(1000000).tma(0x1235, 7).mtc(0x47).mtc(0x49).mtc(0x49), timed.timing);
  EXPECT_EQ(readings, (std::vector<Tsc>{0, 1000000, 1000000, 1000293, 1001893, 1001893 + 256 * 800}));
}

TEST(Clock, BorrowsTheTopBitsOfALongMtcPeriodFromTheFirstMtc) {
  const auto readings = clock_readings(TraceBuilder{}.tsc(1000000).tma(0xfc00, 0).mtc(0x80), {true, 2, 1, 10, 0});
  EXPECT_EQ(readings.back(), 1000000U + 2 * 1024);
}

TEST(Clock, TakesTheTopByteFromTheReferenceAndTellsAWrapFromAStepBack) {
  constexpr Tsc range = Tsc{1} << 56;
  const auto trace = TraceBuilder{}.tsc(range - 0x100000).tsc(range - 0x100010).tsc(range - 0x300000).tsc(5);
  const Tsc first = 3 * range - 0x100000;
  EXPECT_EQ(clock_readings(trace, {}, 3 * range + 1000), (std::vector<Tsc>{first, first, first, 3 * range + 5}));
}

TEST(Clock, ScalesCyclesByTheCoreRatioOrByTheRateUpToTheNextMtc) {
  auto trace = TraceBuilder{}.tsc(8000).tma(80, 0).cbr(40).cyc(100).mtc(11).cyc(1000).cyc(1000).mtc(12);
  EXPECT_EQ(clock_readings(trace, timed.timing), (std::vector<Tsc>{8000, 8000, 8000, 8050, 8800, 9200, 9600, 9600}));
}

TEST(Clock, NeverRunsBackAfterCyclesOvershoot) {
  const auto trace = TraceBuilder{}.tsc(8000).tma(80, 0).cbr(20).cyc(5000).mtc(11).tsc(9000);
  EXPECT_EQ(clock_readings(trace, timed.timing).back(), 13000U);
}

TEST(Flow, GivesTheNewTimeFromTheInstructionThatUsesTheNextPacket) {
  const auto decoded =
      decode(TraceBuilder{}.sync(0x1000, 5000).tsc(6000).tnt("N").tsc(7000).tnt("T"), small_program(), timed);
  EXPECT_EQ(decoded.addresses, (Addresses{0x1000, 0x1001, 0x1003, 0x1010, 0x1011}));
  EXPECT_EQ(decoded.times, (std::vector<Tsc>{5000, 6000, 6000, 6000, 7000}));
}

TEST(Flow, EstimatesTheTimeAtWhichTracingResumes) {
  const auto decoded = decode(TraceBuilder{}.sync(0x1000, 5000).cbr(10).tnt("TTN").fup(0x1003).disable().enable(0x1003),
                              small_program(), timed);
  EXPECT_EQ(decoded.events.back().flags, flag::branch | flag::trace_begin);
  EXPECT_EQ(decoded.events.back().tsc, 5000U);
  EXPECT_EQ(decoded.events.back().estimated_tsc, 5000U + 2 * 6 * 20 / 10);
}

TEST(Flow, FlagsBranchesAsPerfDoes) {
  auto trace = TraceBuilder{}.sync(0x1000).tnt("TNT").tip(0x100a).disable().enable(0x1000).fup(0x1001).tip(0x1010);
  const auto decoded = decode(trace, small_program());
  constexpr std::uint16_t taken = flag::branch;
  EXPECT_EQ(decoded.flags,
            (std::vector<std::uint16_t>{0, taken | flag::conditional, 0, 0, taken | flag::call, 0, taken | flag::ret,
                                        taken, taken | flag::call | flag::syscall | flag::trace_end, 0}));
  EXPECT_EQ(decoded.events.back().flags, taken | flag::call | flag::async | flag::interrupt);
  EXPECT_EQ(decoded.events.back().from, 0x1001U);
  EXPECT_EQ(decoded.events.back().to, 0x1010U);
}

TEST(Flow, PopsTheReturnStackOnAnUncompressedReturnToo) {
  const auto decoded = decode(TraceBuilder{}.sync(0x1003).tip(0x1011).tnt("T"), small_program());
  EXPECT_EQ(decoded.gaps(), Gaps{GapCause::mismatch});
}

TEST(Flow, BindsPowerEventsToTheirFup) {
  auto trace =
      TraceBuilder{}.sync(0x1000).packet(ppt_mwait, {.mwait = {0x20, 1}}).packet(ppt_pwre, {.pwre = {2, 1, 0}});
  trace.packet(ppt_exstop, {.exstop = {1}}).fup(0x1001).packet(ppt_pwrx, {.pwrx = {1, 2, 1, 0, 0}}).tnt("T");
  const auto decoded = decode(trace, small_program());
  ASSERT_EQ(decoded.events.size(), 5U);
  EXPECT_EQ(decoded.events[1].payload, 0x1'0000'0020U);
  EXPECT_EQ(decoded.events[2].payload, 0x2100U);
  EXPECT_EQ(decoded.events[3].kind, FlowEvent::Kind::execution_stop);
  EXPECT_TRUE(decoded.events[3].exact_address);
  EXPECT_EQ(decoded.events[3].from, 0x1001U);
  EXPECT_EQ(decoded.events[4].payload, 0x112U);
  EXPECT_EQ(decoded.addresses, (Addresses{0x1000, 0x1001}));
}

TEST(Flow, ReadsAnEmulatedPtwriteFromTheNextSixtyFourBits) {
  std::vector<std::uint8_t> code{0xeb, 16, 0x0f, 0x0b};
  for (const char character : std::string_view{"perf,ptwrite  "}) code.push_back(static_cast<std::uint8_t>(character));
  for (int bit = 0; bit < 64; ++bit) code.insert(code.end(), {0x74, 0});
  Memory memory;
  memory.add(0x1000, code);
  auto trace = TraceBuilder{}.sync(0x1000).tnt("T" + std::string(40, 'N'));
  EXPECT_EQ(decode(trace, memory).gaps(), Gaps{GapCause::broken_ptwrite});
  const auto decoded = decode(trace.tnt(std::string(20, 'N') + "TNT"), memory);
  EXPECT_EQ(decoded.events_of(FlowEvent::Kind::ptwrite).at(0).payload, 0x8000'0000'0000'0005U);
  EXPECT_EQ(decoded.addresses.size(), 65U);
}

TEST(Flow, ReadsAnInstructionThatSpansTwoMappings) {
  Memory memory;
  memory.add(0x1000, {0x90, 0x0f, 0x1f}).add(0x1003, {0x00, 0x0f, 0x05});
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x1000).disable(), memory).addresses, (Addresses{0x1000, 0x1001, 0x1004}));
}

TEST(Flow, FollowsTheCodeOfEachAddressSpaceThroughOneCache) {
  Memory first;
  Memory second;
  first.add(0x1000, {0x90, 0x0f, 0x05});
  second.add(0x1000, {0x90, 0x90, 0x90, 0x0f, 0x05});
  const auto trace = TraceBuilder{}.sync().enable(0x1000).disable().enable(0x1000).disable().enable(0x1000).disable();
  const Bytes bytes = trace.bytes();
  PathCache cache{{}};
  Decoder decoder{{}, split_stream(std::span{&bytes, 1}).front()};
  while (!decoder.done()) std::ignore = decoder.next(cache, decoder.instructions() == 2 ? second : first);
  EXPECT_EQ(decoder.instructions(), 2U + 4 + 2);
  EXPECT_EQ(cache.paths_built(), 2U);
}

TEST(Flow, WithoutWalkingGivesOnlyTheAddressesInPackets) {
  const auto trace = TraceBuilder{}.sync(0x1000).tnt("TN").tip(0x2000).fup(0x2004).tip(0x3000).sync(0x3008);
  const auto positions = [&](Detail detail) {
    Addresses addresses;
    for (const FlowEvent& event : decode(trace, Memory{}, {.detail = detail}).events_of(FlowEvent::Kind::position))
      addresses.push_back(event.from);
    return addresses;
  };
  EXPECT_EQ(positions(Detail::packet_addresses), (Addresses{0x1000, 0x2000, 0x2004, 0x3000, 0x3008}));
  EXPECT_EQ(positions(Detail::psb_addresses), (Addresses{0x1000, 0x3008}));
}

TEST(Gaps, SayWhereAndWhy) {
  auto trace = TraceBuilder{}.sync(0x1008).tip(0x9000);
  const std::size_t offset = trace.bytes().size();
  trace.tnt("T").sync(0x1000).tip(0x1000).sync(0x1000).raw({0x02, 0xff}).tnt("T").sync(0x1000).tnt("T");
  const auto decoded = decode(trace, small_program());
  ASSERT_EQ(decoded.gaps(), (Gaps{GapCause::missing_code, GapCause::mismatch, GapCause::bad_packet}));
  const auto gaps = decoded.events_of(FlowEvent::Kind::gap);
  EXPECT_EQ(gaps[0].from, 0x9000U);
  EXPECT_EQ(gaps[0].offset, offset);
  EXPECT_EQ(gaps[1].from, 0x1001U);
  EXPECT_EQ(decoded.addresses, (Addresses{0x1008, 0x1000, 0x1000, 0x1001}));
}

TEST(Gaps, AnOverflowDiscardsPendingReturnsAndDeferredTargets) {
  auto stale_return = TraceBuilder{}.sync(0x1003).fup(0x1010).tip(0x1000).packet(ppt_ovf).fup(0x1011).tnt("T");
  EXPECT_EQ(decode(stale_return, small_program()).gaps(), (Gaps{GapCause::overflow, GapCause::mismatch}));

  const auto decoded =
      decode(TraceBuilder{}.sync(0x1008).tnt("TT").packet(ppt_ovf).fup(0x1000).tnt("N"), small_program());
  EXPECT_EQ(decoded.gaps(), Gaps{GapCause::overflow});
  EXPECT_EQ(decoded.addresses, (Addresses{0x1000, 0x1001}));
}

TEST(Gaps, AnAddressAfterAnOverflowMayBeCompressedAgainstZero) {
  Memory memory = small_program();
  memory.add(0x7f00'0000'0000, {0x90});
  auto trace = TraceBuilder{}.sync(0x7f00'0000'0000).packet(ppt_ovf).ip(ppt_fup, 0x1000, pt_ipc_update_32).tnt("N");
  EXPECT_EQ(decode(trace, memory).addresses, (Addresses{0x1000, 0x1001}));
}

TEST(Gaps, ALoopThatUsesNoPacketEnds) {
  Memory memory;
  memory.add(0x1000, {0xeb, 0x0e}).add(0x1010, {0xeb, 0xee}).add(0x2000, {0xeb, 0xfe});
  for (const Address start : Addresses{0x1000, 0x2000}) {
    EXPECT_EQ(decode(TraceBuilder{}.sync(start).tnt("T"), memory).gaps(), Gaps{GapCause::endless_loop});
  }
}

TEST(Filters, ADirectCallOutOfTheRangeEndsTheTraceAndLeavesReturnsInStep) {
  // 1000 call 1010; 1005 syscall; 1010 call 2000; 1015 ret
  Memory memory;
  memory.add(0x1000, {0xe8, 0x0b, 0, 0, 0, 0x0f, 0x05}).add(0x1010, {0xe8, 0xeb, 0x0f, 0, 0, 0xc3});
  const auto leaving_for = [&](Address stated) {
    return decode(TraceBuilder{}.sync(0x1000).disable(stated).enable(0x1015).tnt("T").disable(), memory);
  };
  const Addresses expected{0x1000, 0x1010, 0x1015, 0x1005};
  EXPECT_EQ(leaving_for(0x2000).addresses, expected);
  memory.trace_only(0x1000, 0x1020);
  EXPECT_EQ(leaving_for(0).addresses, expected) << "SKL014 drops the address";
  EXPECT_EQ(leaving_for(0).gaps(), Gaps{});
}

TEST(Filters, AConditionalBranchOrAWriteToCr3CanEndTheTrace) {
  Memory memory;
  memory.add(0x1000, {0x74, 0x7e}).add(0x2000, {0x0f, 0x22, 0xd8, 0x0f, 0x07});
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x1000).disable(0x1080), memory).flags.at(0),
            flag::branch | flag::conditional | flag::trace_end);
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x2000).disable(), memory).addresses, Addresses{0x2000});
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x2000).packet(ppt_pip).disable(), memory).addresses,
            (Addresses{0x2000, 0x2003}));
}

TEST(Errata, DecodeInFullWithNoCpuStated) {
  struct Case {
    const char* name;
    TraceBuilder trace;
    std::size_t overflows;
  };
  const std::vector<Case> cases{
      {"BDM70", TraceBuilder{}.sync(0x1008).enable(0x1000), 0},
      {"BDM70 later on", TraceBuilder{}.sync().sync(0x9000).mtc(1).sync(0x9004).enable(0x1000), 0},
      {"BDM64", TraceBuilder{}.sync(0x9000).tsx(false, true).fup(0x1003).tip(0x1000), 0},
      {"SKD007", TraceBuilder{}.sync(0x1003).raw({0x0f}).packet(ppt_ovf).fup(0x1000), 1},
      {"SKD010", TraceBuilder{}.sync(0x1003).packet(ppt_ovf).tnt("TT").tip(0x1000), 1},
      {"APL11", TraceBuilder{}.sync(0x1003).packet(ppt_ovf).disable().enable(0x1000), 1},
      {"APL12", TraceBuilder{}.sync().packet(ppt_ovf).fup(0x9000).enable(0x1000), 1},
      {"SKZ84", TraceBuilder{}.sync(0x1000).raw({0x02, 0x73, 1, 2, 0xff, 4, 0xff, 0xad}), 0},
  };
  for (Case sequence : cases) {
    const auto decoded = decode(sequence.trace.tnt("N"), small_program());
    EXPECT_EQ(decoded.addresses, (Addresses{0x1000, 0x1001})) << sequence.name;
    EXPECT_EQ(decoded.gaps(), Gaps(sequence.overflows, GapCause::overflow)) << sequence.name;
  }
}

TEST(Errata, AVmEntryWithAFupStillRunsAndGoldmontsInterruptGivesTheNextAddress) {
  Memory memory;
  memory.add(0x1000, {0x90, 0x0f, 0x01, 0xc3}).add(0x2000, {0xcd, 0x80});
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x1000).fup(0x1001).disable(), memory).addresses, (Addresses{0x1000, 0x1001}));
  EXPECT_EQ(decode(TraceBuilder{}.sync(0x2000).fup(0x2002).disable(), memory).gaps(), Gaps{});
}

TEST(Errata, CoverAllThatLibiptKnowsOfEachModelAndStayOffWhereTheyWouldHideDamage) {
  for (unsigned model = 1; model < 256; ++model) {
    const pt_cpu cpu{pcv_intel, 6, static_cast<std::uint8_t>(model), 0};
    pt_errata theirs;
    if (pt_cpu_errata(&theirs, &cpu) < 0) continue;
    const Errata ours = Errata::of({6, model, 0});
    EXPECT_GE(ours.wrong_target_before_abort, theirs.bdm64) << model;
    EXPECT_GE(ours.overflow_cuts_cyc, theirs.skd007) << model;
    EXPECT_GE(ours.fup_at_vm_entry, theirs.skd022) << model;
    EXPECT_GE(ours.corrupt_tma, theirs.skz84) << model;
  }
  const auto trace = TraceBuilder{}.sync(0x9000).tsx(false, true).fup(0x1003).tip(0x1000);
  EXPECT_EQ(decode(trace, small_program(), {.errata = Errata::of(parse_cpu("GenuineIntel,6,85,4").value())}).gaps(),
            Gaps{GapCause::missing_code});
}

}  // namespace
}  // namespace hodo::pt::test
