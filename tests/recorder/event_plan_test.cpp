#include "recorder/event_plan.hpp"

#include "perfdata/write/sink.hpp"
#include "recorder/recorder.hpp"
#include "recorder/recording_fixture.hpp"

namespace hodo::recorder {
namespace {

using RecorderLibrary = test::WithRecording;

TEST_F(RecorderLibrary, AsksHardwareEventsForBranchStacks) {
  Settings settings{.events = {{"cycles:u,page-faults:u"}}};
  settings.branch_filter = parse_branch_filter("any_call,u");
  auto events = plan_events(settings).events;
  const auto& hardware = events[events.size() - 2].attr;
  EXPECT_EQ(hardware.branch_sample_type, std::uint64_t{PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER});
  EXPECT_FALSE(events.back().attr.sample_type & PERF_SAMPLE_BRANCH_STACK);

  settings.branch_filter = 0;
  settings.call_graph = CallGraph::parse("lbr");
  events = plan_events(settings).events;
  EXPECT_TRUE(events[events.size() - 2].attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
  settings.events = {{"cpu-clock"}};
  EXPECT_TRUE(test::contains(test::error_of([&] { (void)plan_events(settings); }), "only a hardware event has them"));
}

TEST_F(RecorderLibrary, WritesTheSmallestAttrThatServes) {
  const auto size_for = [](const std::string& event, const std::string& call_graph, const std::string& clock) {
    const Settings settings{
        .events = {{event}}, .call_graph = CallGraph::parse(call_graph), .clock = parse_clock(clock)};
    return perfdata::smallest_attr_size({.events = {{event, plan_events(settings).events[0].attr, {}}}});
  };
  EXPECT_EQ(size_for("cpu-clock", "fp", "perf"), 64U);
  EXPECT_EQ(size_for("mem:0x1000:w", "none", "perf"), 72U);
  EXPECT_EQ(size_for("cpu-clock", "dwarf", "mono"), 96U);
  EXPECT_EQ(size_for("cpu-clock", "fp,20", "mono"), 112U);
}

TEST_F(RecorderLibrary, StreamsToMemoryUntilItsCallerHasEnough) {
  std::string stream;
  const auto sink = perfdata::make_stream_sink([&](Bytes bytes) { stream += as_text(bytes); });
  const Settings settings{.scope = {.command = {test::built_program("sampled_workload"), "spin", "60000"}}};
  const auto outcome = record(settings, *sink, {.keep_going = [&](const auto&) { return stream.size() < 10'000; }});
  EXPECT_EQ(outcome.status, 0);
  folder_.write("perf.data", stream);
  EXPECT_EQ(check()["samples"].to_uint(), outcome.samples);
}

}  // namespace
}  // namespace hodo::recorder
