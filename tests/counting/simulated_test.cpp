// Planning, scaling and tallying on hardware that the test describes.
#include <cerrno>
#include <numeric>
#include <random>

#include "counting/packing.hpp"
#include "counting/shortfalls.hpp"
#include "counting/subject.hpp"
#include "support/support.hpp"

namespace hodo::counting {
namespace {

using test::contains;

constexpr std::uint64_t refused_config = 0xBAD;

/// PMUs of four counters on two sockets of two CPUs. A counter reads whatever `script` says.
class SimulatedDriver : public Driver {
 public:
  std::function<kernel::Reading(const perf_event_attr&, kernel::Target)> script;
  int refusal = ENOENT;
  kernel::HostFacts facts;

  [[nodiscard]] std::unique_ptr<CounterGroup> make_group(kernel::Target target) const override {
    return std::make_unique<Group>(*this, target);
  }
  [[nodiscard]] bool fit_together(std::span<const perf_event_attr> attrs, std::span<const int>, bool) const override {
    return attrs.size() <= 4 &&
           std::none_of(attrs.begin(), attrs.end(), [](auto& attr) { return attr.config == refused_config; });
  }
  [[nodiscard]] kernel::HostFacts host() const override { return facts; }
  [[nodiscard]] kernel::CpuLocation locate(int cpu) const override { return {cpu / 2, 0, cpu % 2}; }

 private:
  struct Group : CounterGroup {
    Group(const SimulatedDriver& owner, kernel::Target where) : driver{owner}, target{where} {}
    int add(const perf_event_attr& attr) override {
      if (attr.config == refused_config) return driver.refusal;
      attrs.push_back(attr);
      return 0;
    }
    void set_enabled(bool) override {}
    bool read(std::span<kernel::Reading> out) override {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = driver.script(attrs[i], target);
      return true;
    }
    bool move_breakpoint(const perf_event_attr&) override { return false; }

    const SimulatedDriver& driver;
    kernel::Target target;
    std::vector<perf_event_attr> attrs;
  };
};

Source source_on(const std::string& pmu, std::uint32_t type, std::uint64_t config, Resource resource = Resource::core,
                 std::vector<int> cpus = {}) {
  Source source{.pmu = pmu, .resource = resource, .cpus = std::move(cpus)};
  source.attr.type = type;
  source.attr.config = config;
  return source;
}

class Simulated : public testing::Test {
 protected:
  /// Events named by single letters; each one's config is its letter.
  void add_events(std::string_view letters, std::size_t part = 0) {
    for (const char letter : letters) {
      const auto config = letter == 'x' ? refused_config : static_cast<std::uint64_t>(letter);
      set_.events.push_back({.name = {letter}, .sources = {source_on("cpu", PERF_TYPE_RAW, config)}, .part = part});
    }
  }
  void add_metric(const std::string& formula, bool is_share = false) {
    SetMetric metric{.metric = {.name = formula, .formula = metrics::Formula::parse(formula), .is_share = is_share}};
    for (std::size_t event = 0; event < set_.events.size(); ++event) {
      const auto operands = metric.metric.operands();
      if (std::count(operands.begin(), operands.end(), set_.events[event].name) > 0) metric.events.push_back(event);
    }
    set_.metrics.push_back(std::move(metric));
  }
  void every_counter_reads(kernel::Reading reading) {
    driver_.script = [reading](auto&&...) { return reading; };
  }

  results::Values measure(std::vector<CountTarget> targets = {{}}, Breakdown breakdown = Breakdown::none,
                          std::span<const int> cpus = {}) {
    plan_ = make_plan(set_, driver_);
    for (const CountTarget& shared : socket_targets(plan_, cpus, driver_)) targets.push_back(shared);
    Collector collector{set_, plan_, targets, driver_, {}};
    const Snapshot& totals = collector.read();
    const Readings readings{totals, totals, targets, collector.outcomes()};
    for (const auto& layout : lay_out_rows(targets, breakdown, driver_)) {
      rows_.push_back(tally(set_, plan_, readings, layout.selection, {1'000'000'000}));
    }
    results::Values values = tally(set_, plan_, readings, select_all(targets.size()), {1'000'000'000});
    note_shortfalls(ledger_, set_, plan_, collector.outcomes(), values);
    return values;
  }

  void describe_hybrid_event() {
    set_.core_types = 2;
    set_.events.push_back({.name = "a",
                           .sources = {source_on("cpu_core", 8, 1, Resource::core, {0, 1}),
                                       source_on("cpu_atom", 9, 1, Resource::core, {2, 3})}});
  }

  SimulatedDriver driver_;
  EventSet set_;
  Plan plan_;
  Ledger ledger_;
  std::vector<results::Values> rows_;
};

TEST_F(Simulated, AQuarterOfTheTimeGivesAnEstimateOfFourTimesTheCount) {
  add_events("a");
  add_metric("a / 2");
  every_counter_reads({1000, 400, 100});
  const results::Values values = measure();
  EXPECT_EQ(values.counts[0].status, results::Status::estimated);
  EXPECT_EQ(values.counts[0].amount.raw, 1000U);
  EXPECT_EQ(values.counts[0].value(), 4000);
  EXPECT_EQ(values.metrics[0].value, 2000);
  EXPECT_EQ(values.metrics[0].coverage, 0.25);
  EXPECT_TRUE(ledger_.has("counts-estimated"));
}

TEST_F(Simulated, ZeroNeverScheduledAndUnsupportedStayApart) {
  add_events("abxc");
  for (const char* formula : {"c / a", "c / b", "c / x", "c"}) add_metric(formula);
  driver_.script = [](const perf_event_attr& attr, auto) {
    return kernel::Reading{attr.config == 'c' ? 7U : 0U, 100, attr.config == 'b' ? 0U : 100U};
  };
  const results::Values values = measure();
  EXPECT_EQ(values.counts[0].value(), 0);
  EXPECT_EQ(values.counts[1].status, results::Status::not_scheduled);
  EXPECT_EQ(values.counts[2].status, results::Status::unsupported);
  EXPECT_EQ(values.counts[3].value(), 7);
  EXPECT_FALSE(values.metrics[0].value || values.metrics[1].value || values.metrics[2].value);
  EXPECT_TRUE(contains(values.metrics[1].reason, "'b' is not-scheduled"));
  EXPECT_TRUE(ledger_.has("event-not-scheduled") && ledger_.has("event-unsupported"));
}

TEST_F(Simulated, EachKindOfRefusalReachesTheLedgerWithItsRemedy) {
  add_events("x");
  set_.events[0].modes_chosen = true;
  const auto warning_for = [&](int error, kernel::HostFacts facts) {
    driver_.refusal = error;
    driver_.facts = facts;
    ledger_ = {};
    measure();
    return ledger_.warnings().at(0).message + ledger_.warnings().at(0).remedy;
  };
  EXPECT_TRUE(contains(warning_for(ENOENT, {.has_core_pmu = false}), "no hardware PMU"));
  EXPECT_TRUE(contains(warning_for(EACCES, {}), "perf_event_paranoid=1"));
  EXPECT_TRUE(contains(warning_for(EPERM, {.simplest_open_error = EPERM, .seccomp = true}), "seccomp"));
  EXPECT_TRUE(contains(test::error_of([&] { warning_for(EMFILE, {}); }), "ulimit -n"));
}

TEST_F(Simulated, MetricGroupsThatShareEventsAndFitAreCountedAtOnce) {
  add_events("abc", 1);
  add_events("bcd", 2);
  const Plan plan = make_plan(set_, driver_);
  EXPECT_EQ(plan.turns, 1U);
  EXPECT_EQ(plan.groups.size(), 1U);
  EXPECT_EQ(plan.slots.size(), 4U);
  EXPECT_EQ(make_plan(set_, driver_, {.always_rotate = true}).turns, 2U);
  add_events("e", 3);
  EXPECT_EQ(make_plan(set_, driver_).turns, 3U);
}

TEST_F(Simulated, EachMetricReadsItsOperandsFromOneGroup) {
  add_events("abcdefg");
  for (const char* formula : {"a + b + c", "d + e + f + a", "g / a"}) add_metric(formula);
  const Plan plan = make_plan(set_, driver_);
  EXPECT_EQ(plan.groups.size(), 2U);
  for (const auto& operands : plan.operand_slots) {
    for (const SlotList& slots : operands) EXPECT_EQ(plan.slots[slots[0]].group, plan.slots[operands[0][0]].group);
  }
}

TEST_F(Simulated, APinnedBreakpointDoesNotMakeTheOthersTakeTurns) {
  for (std::uint64_t config = 0; config < 3; ++config) {
    set_.events.push_back(
        {.name = "b", .sources = {source_on("breakpoint", PERF_TYPE_BREAKPOINT, config, Resource::breakpoint)}});
  }
  set_.events[0].sources[0].attr.pinned = 1;
  EXPECT_EQ(make_plan(set_, driver_).turns, 1U);
}

TEST_F(Simulated, AnImpossibleShareIsFlaggedAndNotClamped) {
  add_events("a");
  add_metric("a", true);
  every_counter_reads({130, 1, 1});
  const auto metric = measure().metrics[0];
  EXPECT_EQ(metric.value, 130);
  EXPECT_TRUE(metric.out_of_range && ledger_.has("metric-out-of-range"));
}

TEST_F(Simulated, TopdownMetricsGetSlotsAsTheirLeader) {
  add_events("ab");
  set_.events[1].sources[0].role = events::TopdownRole::metric;
  const Plan plan = make_plan(set_, driver_);
  ASSERT_EQ(plan.groups.size(), 1U);
  EXPECT_EQ(plan.slots.at(0).source.attr.config, 0x400U);
  EXPECT_EQ(plan.slots.size(), 3U);
}

TEST_F(Simulated, TimeOnTheOtherCoreTypeIsNotScaledUp) {
  describe_hybrid_event();
  driver_.script = [](const perf_event_attr& attr, auto) {
    return attr.type == 8 ? kernel::Reading{600, 1000, 300} : kernel::Reading{400, 1000, 700};
  };
  const results::Count both = measure().counts[0];
  EXPECT_EQ(both.status, results::Status::counted);
  EXPECT_EQ(both.value(), 1000);
  EXPECT_EQ(both.parts.at(0).amount.estimate, 600U);
  EXPECT_EQ(both.parts.at(1).pmu, "cpu_atom");

  set_.events[0].sources.pop_back();
  EXPECT_EQ(measure().counts[0].value(), 600);
}

TEST_F(Simulated, MultiplexingOnOneCoreTypeScalesToTheTimeSpentThere) {
  set_.core_types = 2;
  for (std::uint64_t config = 0; config < 8; ++config) {
    set_.events.push_back({.name = "e", .sources = {source_on("cpu_core", 8, config, Resource::core, {0, 1})}});
  }
  every_counter_reads({100, 1000, 200});
  EXPECT_EQ(measure().counts[7].value(), 200) << "two groups had 200 ns each of the 400 ns on this core type";
}

TEST_F(Simulated, EachCpuOpensOnlyItsOwnCoreType) {
  describe_hybrid_event();
  driver_.script = [](const perf_event_attr& attr, auto) { return kernel::Reading{attr.type, 10, 10}; };
  EXPECT_EQ(measure({{kernel::Target::whole_cpu(1)}, {kernel::Target::whole_cpu(2)}}).counts[0].value(), 8 + 9);
}

class TwoSockets : public Simulated {
 protected:
  static constexpr std::uint64_t each_channel = 5'000'000'000;

  TwoSockets() {
    add_events("a");
    set_.events.push_back({.name = "m",
                           .unit = "MiB",
                           .scale = 0.5,
                           .sources = {source_on("imc_0", 20, 1, Resource::socket, {0, 2}),
                                       source_on("imc_1", 21, 1, Resource::socket, {0, 2})}});
    add_metric("m / a");
    add_metric("m / time");
    driver_.script = [](const perf_event_attr& attr, kernel::Target target) {
      EXPECT_TRUE(attr.type == PERF_TYPE_RAW || (target.tid == -1 && attr.inherit == 0));
      return kernel::Reading{attr.type == PERF_TYPE_RAW ? 10 : each_channel, 10, 10};
    };
  }
  static std::vector<CountTarget> on_cpus(const std::vector<int>& cpus) {
    std::vector<CountTarget> targets;
    targets.reserve(cpus.size());
    for (const int cpu : cpus) targets.push_back({kernel::Target::whole_cpu(cpu)});
    return targets;
  }
};

TEST_F(TwoSockets, EachIsCountedOnceHoweverManyThreadsAreMeasured) {
  const results::Count traffic =
      measure({{kernel::Target::thread(1)}, {kernel::Target::thread(2)}, {kernel::Target::thread(3)}}).counts[1];
  EXPECT_EQ(traffic.amount.raw, 4 * each_channel);
  EXPECT_EQ(traffic.value(), 2 * each_channel);
  EXPECT_TRUE(traffic.socket_wide);
}

TEST_F(TwoSockets, OneCpuOwnsEachAndMixedFormulasBorrowFromIt) {
  const results::Values totals = measure(on_cpus({0, 1, 2, 3}), Breakdown::cpu);
  EXPECT_EQ(rows_.at(2).counts[1].value(), each_channel);
  EXPECT_EQ(rows_.at(3).counts[1].value(), 0);
  EXPECT_EQ(rows_.at(3).metrics[0].value, each_channel / 10);
  EXPECT_EQ(rows_.at(3).metrics[1].value, 0);
  EXPECT_EQ(totals.metrics[0].value, 2 * each_channel / 40) << "the formula on the sums, not a sum of ratios";
}

TEST_F(TwoSockets, OnlyTheSocketsOfTheMeasuredCpusAreRead) {
  const std::vector cpus{3};
  EXPECT_EQ(measure(on_cpus(cpus), Breakdown::socket, cpus).counts[1].value(), each_channel);
  EXPECT_EQ(rows_.at(0).counts[1].value(), each_channel);
}

TEST(Packing, HoldsEveryItemAndEveryBundleThatFits) {
  std::mt19937 random{3};
  for (int round = 0; round < 300; ++round) {
    const std::size_t capacity = 1 + random() % 6;
    const auto fits = [&](const Bundle& bundle) { return bundle.size() <= capacity; };
    Bundle items(1 + random() % 14);
    std::iota(items.begin(), items.end(), 0);
    std::vector<Bundle> wanted(random() % 6);
    for (Bundle& bundle : wanted)
      std::sample(items.begin(), items.end(), std::back_inserter(bundle), 1 + random() % 5, random);

    const auto groups = pack(items, wanted, fits, random() % 2 == 0);
    const auto is_held = [&](const Bundle& part) {
      return std::any_of(groups.begin(), groups.end(), [&](auto& group) { return holds(group, part); });
    };
    EXPECT_TRUE(std::all_of(groups.begin(), groups.end(), fits));
    EXPECT_TRUE(!fits(items) || groups.size() == 1);
    for (const std::size_t item : items) EXPECT_TRUE(is_held({item}));
    for (const Bundle& bundle : wanted) EXPECT_TRUE(!fits(bundle) || is_held(bundle));
  }
}

}  // namespace
}  // namespace hodo::counting
