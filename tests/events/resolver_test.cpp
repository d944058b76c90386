#include <linux/hw_breakpoint.h>

#include <random>

#include "events/described_machine.hpp"
#include "events/host_resolver.hpp"

namespace hodo::test {
namespace {

using events::EventKind;
using events::Scope;

TEST(Resolver, KnowsGenericCacheAndRawEventsInAnyLetterCase) {
  const DescribedMachine machine{skylake_x};
  const std::tuple<std::string_view, std::uint32_t, std::uint64_t> cases[] = {
      {"cycles", PERF_TYPE_HARDWARE, 0},
      {"Branch-Instructions", PERF_TYPE_HARDWARE, 4},
      {"CS", PERF_TYPE_SOFTWARE, 3},
      {"perf::PERF_COUNT_SW_TASK_CLOCK", PERF_TYPE_SOFTWARE, 1},
      {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
      {"llc-stores", PERF_TYPE_HW_CACHE, 0x102},
      {"dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203},
      {"branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005},
      {"r1a8", PERF_TYPE_RAW, 0x1a8},
      {"papi_tot_cyc", PERF_TYPE_HARDWARE, 0}};
  for (const auto& [name, type, config] : cases) {
    EXPECT_EQ(machine.attr(name).type, type) << name;
    EXPECT_EQ(machine.attr(name).config, config) << name;
    EXPECT_EQ(machine.event(name).name, name);
  }
  EXPECT_EQ(machine.event("task-clock").unit, "ns");
  EXPECT_EQ(machine.event("duration_time").kind, EventKind::duration_time);
  EXPECT_TRUE(contains(machine.error("iTLB-stores"), "no event has that name"));
}

TEST(Resolver, AppliesModifiers) {
  const DescribedMachine machine{skylake_x};
  EXPECT_FALSE(machine.event("cycles:pp").explicit_privilege);
  EXPECT_EQ(machine.attr("cycles:pp").precise_ip, 2U);
  EXPECT_TRUE(machine.event("cycles:u").explicit_privilege);
  EXPECT_TRUE(machine.attr("cycles:u").exclude_kernel && machine.attr("cycles:u").exclude_hv);
  EXPECT_TRUE(machine.attr("cycles:k").exclude_user);
  EXPECT_FALSE(machine.attr("cycles:uk").exclude_user || machine.attr("cycles:uk").exclude_kernel);
  EXPECT_TRUE(machine.attr("cycles:G").exclude_host);
  EXPECT_TRUE(machine.attr("cycles:HDe").exclude_guest && machine.attr("cycles:HDe").exclusive);
  EXPECT_TRUE(machine.event("cycles:P").most_precise);
}

TEST(Resolver, SplitsListsAndPassesGroupModifiersOn) {
  DescribedMachine machine{skylake_x};
  const auto groups = machine.intel_core().resolver().resolve_list("cs, {cycles,cpu/event=0xc0,umask=1/k}:uDW ,faults");
  ASSERT_EQ(groups.size(), 3U);
  EXPECT_FALSE(groups[0].braced);
  EXPECT_TRUE(groups[1].braced && groups[1].weak);
  const auto& leader = groups[1].events.at(0).encodings.at(0).attr;
  const auto& member = groups[1].events.at(1).encodings.at(0).attr;
  EXPECT_TRUE(leader.exclude_kernel && leader.pinned);
  EXPECT_FALSE(member.exclude_kernel || member.exclude_user || member.pinned);
  EXPECT_EQ(groups[1].events[1].name, "cpu/event=0xc0,umask=1/k");
}

TEST(Resolver, PlacesTermsWhereTheKernelSaysEvenWhenSplit) {
  DescribedMachine machine{zen_3};
  machine.pmu("cpu", 4, "format/event=config:0-7,32-35 format/umask=config:8-15 format/inv=config:23");
  EXPECT_EQ(machine.attr("cpu/event=0x18e,umask=0x1f,inv/").config, 0x1'0080'1f8eU);
  EXPECT_EQ(machine.attr("cpu/umask=2,config=0x1ff/").config, 0x2ffU);
  EXPECT_EQ(machine.attr("cpu/r76/").config, 0x76U);
  EXPECT_EQ(machine.attr("cpu/config1=7/").config1, 7U);
  EXPECT_EQ(machine.attr("cpu/cycles/").type, PERF_TYPE_HARDWARE);
  EXPECT_TRUE(contains(machine.error("cpu/event=0x1000/"), "the largest value is 0xfff"));
  EXPECT_TRUE(contains(machine.error("cpu/evnt=1/"), "did you mean 'event'"));
}

TEST(Resolver, KeepsPerEventAndCallerTerms) {
  DescribedMachine machine{skylake_x};
  machine.pmu("intel_pt", 8, "format/cyc=config:1 format/tsc=config:10");
  const auto faults = machine.event("page-faults/period=100,name='a,b',jitter=0xff/u");
  EXPECT_EQ(faults.name, "a,b");
  EXPECT_EQ(faults.period, 100U);
  EXPECT_EQ(faults.caller_terms.at("jitter"), "0xff");
  const auto trace = machine.event("intel_pt/cyc=1,tsc=0/u");
  EXPECT_EQ(trace.kind, EventKind::other);
  EXPECT_EQ(trace.encodings.at(0).attr.config, 2U);
  EXPECT_EQ(trace.encodings.at(0).typed_config_bits, 0x402U);
}

TEST(Resolver, EncodesBreakpoints) {
  const DescribedMachine machine{skylake_x};
  const auto write = machine.attr("mem:0x1000/8:w:u");
  EXPECT_EQ(std::tuple(write.type, write.bp_addr, write.bp_len, write.bp_type),
            std::tuple(PERF_TYPE_BREAKPOINT, 0x1000U, 8U, HW_BREAKPOINT_W));
  EXPECT_TRUE(write.exclude_kernel);
  EXPECT_EQ(machine.attr("mem:4096").bp_type, HW_BREAKPOINT_RW);
  EXPECT_EQ(machine.event("mem:0x1000/4:x/name=entry/").name, "entry");
  EXPECT_EQ(machine.resolver().resolve_list("mem:0x10/8:w,mem:0x20/8:w").size(), 2U);
}

TEST(Resolver, ExpandsTracepointWildcards) {
  DescribedMachine machine{skylake_x};
  machine.file("kernel/tracing/events/sched/sched_switch/id", "301\n")
      .file("kernel/tracing/events/sched/sched_wakeup/id", "302\n")
      .file("kernel/tracing/events/sched/enable", "0\n");
  EXPECT_EQ(machine.attr("sched:sched_switch").config, 301U);
  const auto groups = machine.resolver().resolve_list("sch*:*:k");
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[1].events.at(0).name, "sched:sched_wakeup:k");
  EXPECT_TRUE(contains(machine.error("sched:sched_swich"), "did you mean 'sched:sched_switch'"));
  EXPECT_TRUE(contains(machine.error("sched:none*"), "no tracepoint matches"));
}

TEST(Resolver, TellsWhatThisMachineLacksFromWhatIsMisspelt) {
  const DescribedMachine machine{skylake_x};
  EXPECT_TRUE(contains(machine.event("cpu/event=0x3c,cmask=1/").unsupported, "no hardware counters"));
  EXPECT_TRUE(contains(machine.event("UOPS_ISSUED.ANY:c=1").unsupported, "no hardware counters"));
  EXPECT_TRUE(contains(machine.event("power/energy-pkg/").unsupported, "no PMU 'power'"));
  EXPECT_TRUE(contains(machine.event("sched:sched_switch").unsupported, "tracefs"));
  EXPECT_TRUE(contains(machine.event("PAPI_DP_OPS").unsupported, "no hardware counters"));
  EXPECT_TRUE(contains(machine.error("instrucions:u"), "did you mean 'instructions'"));
  EXPECT_TRUE(contains(machine.error("uops_isued.any"), "'UOPS_ISSUED.ANY'"));
  EXPECT_TRUE(contains(machine.error("nonsense/event=1/"), "no PMU or event"));
}

TEST(Resolver, NamesTheMistakeInBadSyntax) {
  const DescribedMachine machine{skylake_x};
  const std::pair<std::string_view, std::string_view> cases[] = {{"", "name is missing"},
                                                                 {"cycles,,cs", "name is missing"},
                                                                 {"{cycles,cs", "no closing '}'"},
                                                                 {"{cs,{cs}}", "nested"},
                                                                 {"cs}", "out of place"},
                                                                 {"cpu/event=1", "no closing '/'"},
                                                                 {"cs/name='a/", "quote"},
                                                                 {"cycles:z", "not a modifier"},
                                                                 {"cycles:pppp", "not a modifier"},
                                                                 {"cs/period=0/", "above 0"},
                                                                 {"cs/period=-1/", "no 64-bit number"},
                                                                 {"cs/period=1,freq=1/", "both"},
                                                                 {"mem:zzz", "address"},
                                                                 {"mem:0x10:wx", "both execution and data"}};
  for (const auto& [list, cause] : cases) EXPECT_TRUE(contains(machine.error(list), cause)) << list;
}

TEST(Resolver, OpensGenericEventsOnEveryCoreTypeOfAHybridCpu) {
  DescribedMachine machine{alder_lake};
  const auto event = machine.hybrid_cores().event("instructions");
  ASSERT_EQ(event.encodings.size(), 2U);
  EXPECT_EQ(event.encodings[0].attr.config, 0x4'0000'0001U);
  EXPECT_EQ(event.encodings[1].attr.config, 0xa'0000'0001U);
  EXPECT_EQ(event.encodings[1].cpus, (std::vector{4, 5, 6, 7}));
  EXPECT_TRUE(event.encodings[0].hybrid && event.encodings[1].hybrid);
  EXPECT_EQ(machine.event("r3c").encodings.at(1).attr.type, 10U);
  EXPECT_EQ(machine.event("cpu_atom/cycles/").encodings.size(), 1U);
  EXPECT_EQ(machine.event("PAPI_TOT_INS").encodings.size(), 2U);
  EXPECT_EQ(machine.event("INST_RETIRED.ANY").encodings.size(), 2U);
  EXPECT_EQ(machine.event("TOPDOWN.SLOTS").encodings.size(), 1U);
}

TEST(Resolver, FindsBothClustersOfAnArmCpu) {
  DescribedMachine machine{"0x410fd0c0"};
  machine.pmu("armv8_cortex_a55", 7, "cpus=0-1 format/event=config:0-15 events/l1d_cache=event=0x0004")
      .pmu("armv8_cortex_a76", 8, "cpus=2-3 format/event=config:0-15 events/l1d_cache=event=0x0004");
  EXPECT_EQ(machine.event("L1D_CACHE").encodings.size(), 2U);
  EXPECT_EQ(machine.event("cycles").encodings.size(), 2U);
}

TEST(Resolver, CountsEachSocketOnceWithTheAdvertisedScale) {
  DescribedMachine machine{skylake_x};
  machine.topology(2, 2, 2).pmu("power", 20,
                                "cpumask=0,4 format/event=config:0-7 events/energy-pkg=event=0x02 "
                                "events/energy-pkg.scale=2.3283064365386962890625e-10 events/energy-pkg.unit=Joules");
  for (const auto* name : {"power/energy-pkg/", "energy-pkg", "PWR_PKG_ENERGY:PWR0"}) {
    const auto event = machine.event(name);
    EXPECT_EQ(std::tuple(event.kind, event.scope, event.unit), std::tuple(EventKind::uncore, Scope::socket, "Joules"));
    EXPECT_EQ(event.scale * 0x1p32, 1);
    EXPECT_EQ(event.encodings.at(0).cpus, (std::vector{0, 4}));
    EXPECT_FALSE(event.encodings.at(0).attr.exclude_kernel) << "the kernel refuses exclusions on shared units";
  }
  const auto& topology = machine.machine().topology();
  EXPECT_EQ(std::tuple(topology.sockets, topology.cores, topology.threads_per_core), std::tuple(2, 4, 2));
  EXPECT_EQ(topology.find(4)->socket, 1);
}

TEST(Resolver, OpensEveryUncoreUnitUnlessOneIsNamed) {
  DescribedMachine machine{skylake_x};
  for (const int unit : {0, 1, 2}) {
    machine.pmu(fmt::format("uncore_imc_{}", unit), 30 + unit,
                "cpumask=0,4 format/event=config:0-7 format/umask=config:8-15 format/thresh=config:24-31 "
                "events/cas_count_read=event=0x04,umask=0x03");
  }
  machine.pmu("uncore_imc_free_running_0", 40, "cpumask=0,4 format/event=config:0-7");
  for (const auto* name :
       {"imc/cas_count_read/", "uncore_imc/event=4,umask=3/", "unc_m_cas_count.rd", "CAS_COUNT_RD"}) {
    const auto event = machine.event(name);
    ASSERT_EQ(event.encodings.size(), 3U) << name;
    EXPECT_EQ(event.encodings[2].attr.config, 0x304U) << name;
  }
  for (const auto* name :
       {"uncore_imc_1/cas_count_read/", "CAS_COUNT_RD:MBOX1C0", "skx_unc_imc1::UNC_M_CAS_COUNT:RD"}) {
    ASSERT_EQ(machine.event(name).encodings.size(), 1U) << name;
    EXPECT_EQ(machine.attr(name).type, 31U) << name;
  }
  EXPECT_EQ(machine.attr("CAS_COUNT_RD:MBOX1C0:THRESHOLD=10").config, 0x10000304U);
  EXPECT_TRUE(contains(machine.event("CAS_COUNT_RD:MBOX5C0").unsupported, "uncore_imc_5"));
}

TEST(Resolver, MarksTopdownRoles) {
  DescribedMachine machine{sapphire_rapids};
  machine.intel_core("cpu", 4, "events/slots=event=0x00,umask=0x4 events/topdown-retiring=event=0x00,umask=0x80");
  const auto counters = [&](std::string_view name) { return machine.event(name).encodings.at(0).counters; };
  EXPECT_EQ(counters("branches").topdown, events::TopdownRole::none) << "its generic id is slots' unit mask";
  EXPECT_EQ(counters("cpu/event=0,umask=3/").topdown, events::TopdownRole::none);
  EXPECT_EQ(counters("slots").topdown, events::TopdownRole::slots);
  EXPECT_EQ(counters("topdown-retiring").topdown, events::TopdownRole::metric);
  EXPECT_TRUE(events::counts_the_same(machine.event("slots"), machine.event("TOPDOWN.SLOTS")));
  EXPECT_FALSE(events::counts_the_same(machine.event("slots"), machine.event("slots:u")));
}

TEST(FormatField, LoadsWhatItStoredAndTouchesNothingElse) {
  std::mt19937_64 random{7};
  for (int round = 0; round < 2'000; ++round) {
    const std::uint64_t half_of_the_bits = random();
    const events::FormatField field{.word = 0, .mask = (half_of_the_bits & random()) | 1};
    perf_event_attr attr{};
    const std::uint64_t before = attr.config = random();
    const auto value = random() & field.max_value();
    field.store(value, attr);
    ASSERT_EQ(field.load(attr), value);
    ASSERT_EQ(attr.config & ~field.mask, before & ~field.mask);
  }
}

TEST(HostResolver, PassesOnWhatItLearntButNotToAnotherUserOrMachine) {
  const TempDir sysfs;
  const auto type_of_unit = [](const events::HostResolver& resolver) {
    const events::Pmu* unit = resolver.get().machine().pmu("unit");
    return unit != nullptr ? unit->type : 0;
  };
  ::setenv("HODO_SYSFS", sysfs.path().c_str(), 1);
  // A stall of a second lets it forget, so one of a few tries is enough.
  bool was_passed_on = false;
  for (std::uint32_t type = 40; type < 50 && !was_passed_on; ++type) {
    const std::uint32_t learnt = type_of_unit({});
    sysfs.write("bus/event_source/devices/unit/type", std::to_string(type));
    const events::HostResolver next;
    was_passed_on = type_of_unit(next) == learnt;
    EXPECT_EQ(type_of_unit({}), type) << "one that is in use is not shared";
  }
  EXPECT_TRUE(was_passed_on);
  EXPECT_EQ(events::HostResolver{}.get().machine().description().sysfs_root, sysfs.path());
  ::unsetenv("HODO_SYSFS");
  EXPECT_EQ(type_of_unit({}), 0U);
}

}  // namespace
}  // namespace hodo::test
