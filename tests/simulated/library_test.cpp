// The library, on Linux's own x86 drivers.

#include <atomic>
#include <hodo/counters.hpp>
#include <hodo/regions.hpp>
#include <hodo/sampler.hpp>
#include <map>
#include <thread>

#include "counting/verification.hpp"
#include "kernel/open_failure.hpp"
#include "metrics/group_library.hpp"
#include "simulated/rig.hpp"

namespace hodo::test {
namespace {

using namespace std::chrono_literals;
// tests/simulated/in_guest chooses the suites that a processor has the parts for.
using Library = OnTheRig;
using LibraryTopdown = OnTheRig;
using LibraryTopdownRegister = OnTheRig;
using LibraryHybrid = OnTheRig;

Measurement measure_on_both_cpus(Counters& counters, int set) {
  counters.setup(set);
  counters.start();
  for (const int cpu : {0, 1}) {
    move_to_cpu(cpu);
    spin(60ms);
  }
  counters.stop();
  return counters.last(set);
}

std::optional<double> metric_of(const Measurement& measurement, std::string_view name) {
  const auto found = std::ranges::find(measurement.metrics, name, &MetricResult::name);
  return found != measurement.metrics.end() ? found->value : std::nullopt;
}

/// What the event should count in a microsecond, from its encoding.
double expected_rate(const events::Encoding& encoding) {
  constexpr std::array fractions{0x4c, 0x1a, 0x33, 0x66, 0x1e, 0x0a, 0x14, 0x33};
  const std::uint64_t config = encoding.attr.config;
  if (encoding.counters.topdown == events::TopdownRole::metric) return 12000.0 * fractions.at(config >> 8 & 7) / 255;
  if (encoding.attr.type != PERF_TYPE_HARDWARE) return rate_of(config);
  const std::map<std::uint32_t, std::uint64_t> codes{{PERF_COUNT_HW_CPU_CYCLES, is_amd() ? 0x76 : 0x3c},
                                                     {PERF_COUNT_HW_INSTRUCTIONS, 0xc0},
                                                     {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, is_amd() ? 0xc2 : 0xc4},
                                                     {PERF_COUNT_HW_BRANCH_MISSES, is_amd() ? 0xc3 : 0xc5},
                                                     {PERF_COUNT_HW_CACHE_REFERENCES, is_amd() ? 0xff60 : 0x4f2e},
                                                     {PERF_COUNT_HW_CACHE_MISSES, is_amd() ? 0x0964 : 0x412e}};
  return rate_of(codes.at(static_cast<std::uint32_t>(config)));
}

std::string faults_of_group(const metrics::Group& group, const Measurement& measurement) {
  std::string faults;
  for (std::size_t index = 0; index < group.events.size(); ++index) {
    const events::EncodedEvent& event = group.events[index];
    const EventCount& count = measurement.counts.at(index);
    if (event.kind != events::EventKind::hardware) continue;
    if (!count.has_value()) return fmt::format("{}: {}", count.event, count.reason);
    if (event.encodings[0].attr.type == PERF_TYPE_HW_CACHE) continue;
    const double rate = 1000 * static_cast<double>(count.raw) / static_cast<double>(count.time_running_ns);
    faults += fault_unless_near(count.event, rate, expected_rate(event.encodings[0]) * (is_root() ? 1 : 0.75), 0.1);
  }
  return faults;
}

TEST_F(Library, EveryGroupOfCoreEventsCountsWhatItNames) {
  const auto machine = events::Machine::host();
  const events::Resolver resolver{machine};
  std::set<std::string> names;
  for (const auto& source : metrics::group_sources(resolver)) {
    if (source.is_built_in()) names.insert(source.name);
  }
  for (const auto* name : {"ipc", "branches", "cache", "tlb", "flops"}) EXPECT_TRUE(names.contains(name)) << name;
  EXPECT_EQ(names.contains("topdown") && names.contains("topdown2"), !is_one_of("zen3"));
  for (const auto* name : {"os", "memory", "energy"}) names.erase(name);
  for (const std::string& name : names) {
    Counters counters;
    const int set = counters.add_group(name);
    const auto group = metrics::load_group(name, resolver);
    EXPECT_TRUE(holds_soon([&] { return faults_of_group(group, measure_on_both_cpus(counters, set)); })) << name;
  }
}

TEST_F(LibraryTopdown, TopdownGivesTheKnownSharesOnEveryKindOfCore) {
  const double width = is_one_of("skylake-x") ? 4 : is_one_of("zen4") ? 6 : 8;
  const bool has_smt = kernel::locate_cpu(0).core == kernel::locate_cpu(1).core &&
                       kernel::locate_cpu(0).socket == kernel::locate_cpu(1).socket;
  const double slots = width * 2000 * (has_smt && !is_amd() ? (1 + rate_of(0x23c) / rate_of(0x13c)) / 2 : 1);
  std::map<std::string, double> shares;
  if (has_topdown_register()) {
    const std::string suffix = is_hybrid() ? " (cpu_core)" : "";
    shares["Retiring" + suffix] = 29.8;
    shares["Frontend bound" + suffix] = 20 - (is_one_of("lunar-lake") ? 0 : rate_of(0x10ad) / 120);
  } else {
    shares["Retiring"] = 100 * rate_of(is_amd() ? 0xc1 : 0x2c2) / (is_guest() ? 12000 : slots);
  }
  if (is_one_of("alder-lake")) shares["Retiring (cpu_atom)"] = 100 * rate_of(0xc2) / (5 * 2000);
  if (is_one_of("lunar-lake")) shares["Retiring (cpu_atom)"] = 100 * rate_of(0x2c2) / (8 * 2000);
  Counters counters;
  const int set = counters.add_group("topdown");
  EXPECT_TRUE(holds_soon([&] {
    const auto measurement = measure_on_both_cpus(counters, set);
    std::string faults;
    for (const auto& [name, share] : shares) faults += fault_unless_near(name, metric_of(measurement, name), share);
    return faults;
  }));
}

TEST_F(Library, CountsByMode) {
  Counters counters;
  const int set = counters.add_events(is_root() ? "instructions:u,instructions:k" : "instructions:u,cycles:u");
  EXPECT_TRUE(holds_soon([&] {
    const auto counts = measure_on_both_cpus(counters, set).counts;
    const double ratio = static_cast<double>(counts[0].value) / static_cast<double>(counts[1].value);
    return fault_unless_near("the ratio", ratio, is_root() ? 3 : 1.5);
  }));
}

TEST_F(LibraryTopdownRegister, TopdownPeeksKeepWhatCameBeforeAContextSwitch) {
  move_to_cpu(0);
  Counters counters;
  counters.setup(counters.add_events(is_hybrid() ? "cpu_core/slots/,cpu_core/topdown-retiring/,cpu_core/instructions/"
                                                 : "slots,topdown-retiring,instructions"));
  counters.start();
  EXPECT_TRUE(holds_soon([&] {
    std::array<std::uint64_t, 3> before{};
    std::array<std::uint64_t, 3> after{};
    if (!counters.peek(before)) return std::string{"no first peek"};
    spin(60ms);
    std::this_thread::sleep_for(5ms);
    spin(20ms);
    if (!counters.peek(after)) return std::string{"no second peek"};
    const auto change = [&](std::size_t event) { return static_cast<double>(after[event] - before[event]); };
    return fault_unless_near("slots", change(0), 4 * change(2)) +
           fault_unless_near("retiring", change(1), 0.298 * change(0));
  }));
}

TEST_F(Library, RegionsReadTheRegistersOnEveryCpu) {
  EXPECT_TRUE(holds_soon([] {
    regions::start({.events = "instructions:u,cycles:u"});
    regions::clear();
    for (const int cpu : {0, 1, 0}) {
      HODO_REGION("work");
      spin(20ms);
      move_to_cpu(cpu);
    }
    regions::stop();
    const auto counts = regions::results().rows.at(0).counts;
    return fault_unless_near("instructions", counts.at(0).value, 1.5 * counts.at(1).value.value_or(0));
  }));
}

/// Registers 6 and 7 and the top-down ones exist only on CPU 0, and reading them on CPU 1 would end the process.
TEST_F(LibraryHybrid, MigrationsNeverMakeItReadARegisterThatIsNotThere) {
  std::string events = "cpu_core/event=0xc4/u";
  for (int mask = 1; mask < (is_one_of("lunar-lake") ? 10 : 8); ++mask)
    events += fmt::format(",cpu_core/event=0xc4,umask={}/u", mask);
  std::atomic<bool> done = false;
  std::thread mover{[&done, tid = ::gettid()] {
    for (int cpu = 0; !done; cpu ^= 1) {
      static_cast<void>(kernel::pin_thread(tid, {&cpu, 1}));
      std::this_thread::sleep_for(1ms);
    }
  }};
  const auto for_a_while = [](auto step) {
    for (const auto end = std::chrono::steady_clock::now() + 400ms; std::chrono::steady_clock::now() < end;) step();
  };
  regions::start({.events = events});
  for_a_while([] { HODO_REGION("moving"); });
  regions::stop();
  Counters counters;
  counters.setup(counters.add_events("cpu_core/slots/u,cpu_core/topdown-retiring/u"));
  counters.start();
  std::array<std::uint64_t, 2> values{};
  for_a_while([&] { static_cast<void>(counters.peek(values)); });
  done = true;
  mover.join();
  EXPECT_GT(regions::results().rows.at(0).calls, 0U);
  EXPECT_GT(values[0], 0U);
}

TEST_F(Library, TheSamplerStoresCompanionsInTheirKnownRatio) {
  move_to_cpu(0);
  const auto named = [](const char* event) { return is_hybrid() ? fmt::format("cpu_core/{}/", event) : event; };
  EXPECT_TRUE(holds_soon([&] {
    SamplerOptions options;
    options.sets.push_back({{{.event = named("cycles"),
                              .period = 6'000'000,
                              .random_mask = 0xffff,
                              .companions = {{named("instructions")}}}}});
    Sampler sampler{std::move(options)};
    sampler.start();
    spin(150ms);
    sampler.stop();
    double cycles = 0;
    double instructions = 0;
    const auto samples = sampler.take();
    for (const Sample& sample : samples) {
      cycles += static_cast<double>(sample.period);
      instructions += static_cast<double>(sample.companions[0]);
    }
    return samples.size() < 5 ? "few samples" : fault_unless_near("instructions", instructions, 1.5 * cycles);
  }));
}

TEST(Verifying, FindsThatTheCountsIgnoreTheProgram) {
  const auto machine = events::Machine::host();
  const auto verification = counting::verify_counts(events::Resolver{machine});
  const auto has = [&](std::string_view subject, counting::Check::Verdict verdict) {
    return std::ranges::any_of(verification.checks,
                               [&](auto& check) { return check.subject == subject && check.verdict() == verdict; });
  };
  EXPECT_TRUE(has("instructions", counting::Check::Verdict::wrong));
  EXPECT_TRUE(has("page-faults", counting::Check::Verdict::right));
  EXPECT_TRUE(verification.ledger.has("counts-wrong"));
}

/// Run with CAP_PERFMON alone.
TEST(ParanoidThree, TheAdviceNamesTheCapabilityThatHelps) {
  ASSERT_TRUE(kernel::has_perf_privilege());
  const auto attr = kernel::dummy_event_attr();
  const int error = kernel::EventFd::try_open(attr, kernel::Target::self()).error;
  const auto failure = kernel::explain_open_failure(error, attr, kernel::Target::self(), kernel::probe_host());
  EXPECT_EQ(failure.kind, kernel::FailureKind::paranoid);
  EXPECT_TRUE(contains(failure.remedy, "CAP_SYS_ADMIN"));
}

}  // namespace
}  // namespace hodo::test
