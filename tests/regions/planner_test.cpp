// The plan that markers follow, on hardware that the test describes.
#include "regions/planner.hpp"

#include <cerrno>
#include <functional>

#include "regions/arena/description.hpp"
#include "support/support.hpp"

namespace hodo::regions {
namespace {

using counting::Resource;
using events::TopdownRole;
using Turns = std::vector<std::string>;

/// Every PMU has four counters.
class FourCounters : public counting::Driver {
 public:
  std::function<int(const perf_event_attr&)> refusal = [](const perf_event_attr&) { return 0; };

  [[nodiscard]] std::unique_ptr<counting::CounterGroup> make_group(kernel::Target) const override {
    return std::make_unique<Group>(*this);
  }
  [[nodiscard]] bool fit_together(std::span<const perf_event_attr> attrs, std::span<const int>, bool) const override {
    return attrs.size() <= 4;
  }
  [[nodiscard]] kernel::HostFacts host() const override { return {}; }
  [[nodiscard]] kernel::CpuLocation locate(int) const override { return {}; }

 private:
  struct Group : counting::CounterGroup {
    explicit Group(const FourCounters& owner) : driver{owner} {}
    int add(const perf_event_attr& attr) override { return driver.refusal(attr); }
    void set_enabled(bool) override {}
    bool read(std::span<kernel::Reading>) override { return false; }
    bool move_breakpoint(const perf_event_attr&) override { return false; }
    const FourCounters& driver;
  };
};

class RegionPlanning : public testing::Test {
 protected:
  /// Events named by single letters, which are also their configs. Capitals need no counter.
  void add_events(std::string_view letters, bool in_braces = false) {
    const auto braces = in_braces ? std::optional{set_.events.size()} : std::nullopt;
    for (const char letter : letters) {
      const bool on_core = letter >= 'a';
      counting::Source source{.pmu = on_core ? "cpu" : "tracepoint",
                              .resource = on_core ? Resource::core : Resource::none};
      source.attr.type = on_core ? PERF_TYPE_RAW : PERF_TYPE_TRACEPOINT;
      source.attr.config = static_cast<std::uint64_t>(letter);
      set_.events.push_back({.name = {letter}, .sources = {source}, .written_group = braces});
    }
  }
  counting::Source& source(std::size_t event) { return set_.events.at(event).sources.at(0); }

  /// Each turn's counters in the order of opening, with '*' for Intel's `slots`.
  Turns turns() {
    plan_ = plan_regions(set_, {}, driver_);
    Turns letters(plan_->turn_count);
    for (const CounterPlan& counter : counters()) {
      letters[counter.turn] += counter.config == 0x400 ? '*' : static_cast<char>(counter.config);
    }
    return letters;
  }
  [[nodiscard]] std::span<const CounterPlan> counters() const {
    return std::span{plan_->counters}.first(plan_->counter_count);
  }
  [[nodiscard]] std::string reason(std::size_t event) const {
    return Description::of(*plan_).events.at(event).blank.reason;
  }

  FourCounters driver_;
  counting::EventSet set_;
  std::unique_ptr<RegionPlan> plan_;
};

TEST_F(RegionPlanning, EventsThatFitAreOneGroupInTheOrderOfTheirColumns) {
  add_events("abca");
  ASSERT_EQ(turns(), Turns{"abc"});
  for (std::size_t index = 0; index < 3; ++index) {
    EXPECT_EQ(counters()[index].column, index + 1);
    EXPECT_EQ(counters()[index].group, 0);
    EXPECT_EQ(counters()[index].source, Source::core);
  }
  EXPECT_EQ(Description::of(*plan_).events[3].counted_as, counters()[0].event);
}

TEST_F(RegionPlanning, AMetricsOperandsShareATurnAndSoftwareEventsAreInAll) {
  add_events("abcdeS");
  set_.metrics.push_back({.metric = {.name = "m", .formula = metrics::Formula::parse("a / e")}, .events = {0, 4}});
  EXPECT_EQ(turns(), (Turns{"Sabce", "Sd"}));
}

TEST_F(RegionPlanning, APinnedEventIsInEveryTurnAndPinsItsGroup) {
  add_events("abcdefS");
  source(5).attr.pinned = 1;
  EXPECT_EQ(turns(), (Turns{"Sabcf", "Sdef"}));
  for (const CounterPlan& counter : counters()) EXPECT_EQ(attr_of(counter).pinned != 0, counter.config != 'S');
}

TEST_F(RegionPlanning, AnEventThatNeverFitsBesideThePinnedIsLeftOutWithTheReason) {
  add_events("abcde");
  for (std::size_t event = 1; event < 5; ++event) source(event).attr.pinned = 1;
  EXPECT_EQ(turns(), Turns{"bcde"});
  EXPECT_TRUE(test::contains(reason(0), "pinned"));
}

TEST_F(RegionPlanning, AnExclusiveEventSharesItsPmuOnlyWithinItsBraces) {
  add_events("aS");
  add_events("bc", true);
  add_events("d");
  source(2).attr.exclusive = 1;
  EXPECT_EQ(turns(), (Turns{"Sad", "Sbc"}));
  for (const CounterPlan& counter : counters()) {
    EXPECT_EQ(attr_of(counter).exclusive != 0, counter.config == 'b' || counter.config == 'c');
  }
}

TEST_F(RegionPlanning, BracesAreNeverSplit) {
  add_events("ab");
  add_events("cde", true);
  add_events("fghij", true);
  EXPECT_EQ(turns(), (Turns{"ab", "cde"}));
  EXPECT_TRUE(test::contains(reason(5), "never split"));
}

TEST_F(RegionPlanning, FewerSoftwareEventsAreInEveryTurnIfBracesNeedTheColumns) {
  add_events("ABC");
  add_events("DEFGHIJKLMNOPQ", true);
  EXPECT_EQ(turns(), (Turns{"ABC", "ADEFGHIJKLMNOPQ"}));
}

TEST_F(RegionPlanning, TopdownMetricsShareATurnBehindSlots) {
  add_events("atbcu");
  source(1).role = source(4).role = TopdownRole::metric;
  EXPECT_EQ(turns(), (Turns{"*atu", "bc"}));
  for (const CounterPlan& counter : counters()) {
    EXPECT_EQ(counter.source, counter.turn == 0 ? Source::core_read : Source::core);
  }
}

TEST_F(RegionPlanning, AnEventsCoreTypesShareATurnAndAColumn) {
  set_.core_types = 2;
  add_events("abcde");
  for (std::size_t event = 1; event < 5; ++event) {
    set_.events[event].sources.push_back(counting::Source{source(event)});
    set_.events[event].sources.back().pmu = "cpu_atom";
  }
  EXPECT_EQ(turns(), (Turns{"abcdbcd", "ee"}));
  EXPECT_EQ(counters()[1].column, counters()[4].column);
  EXPECT_NE(counters()[1].group, counters()[4].group);
  for (const CounterPlan& counter : counters()) EXPECT_EQ(counter.one_core_type != 0, counter.config == 'a');
}

TEST_F(RegionPlanning, APmuThatCannotLeaveOutTheKernelIsSaidToNeedPrivilege) {
  add_events("M");
  driver_.refusal = [](const perf_event_attr& attr) { return attr.exclude_kernel != 0 ? EINVAL : EACCES; };
  EXPECT_EQ(turns(), Turns{""});
  EXPECT_EQ(reason(0), kernel::explain_open_failure(EACCES, source(0).attr, kernel::Target::self(), {}).cause);
}

TEST_F(RegionPlanning, WholeProgramCountsGetOnlyTheCountersThatRegionsLeave) {
  add_events("abcS");
  ASSERT_EQ(turns(), Turns{"Sabc"});
  EXPECT_EQ(crowded_out_events(set_, *plan_, driver_), (std::vector<std::size_t>{1, 2}));

  set_.events.resize(1);
  source(0).attr.exclusive = 1;
  ASSERT_EQ(turns(), Turns{"a"});
  EXPECT_EQ(crowded_out_events(set_, *plan_, driver_), std::vector<std::size_t>{0});
}

TEST_F(RegionPlanning, AskingForPrecisionDoesNotStopAnEventFromBeingCounted) {
  const auto machine = events::Machine::host();
  set_ = counting::make_event_set(events::Resolver{machine}, {"page-faults:pp"}, {});
  driver_.refusal = [](const perf_event_attr& attr) { return attr.precise_ip != 0 ? EOPNOTSUPP : 0; };
  EXPECT_EQ(turns().at(0).size(), 1U);
}

}  // namespace
}  // namespace hodo::regions
