#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/io/files.hpp"
#include "events/cpu_models.hpp"
#include "events/described_machine.hpp"
#include "metrics/group_encodings.hpp"
#include "metrics/group_file.hpp"
#include "metrics/group_library.hpp"

namespace hodo::test {
namespace {

using metrics::Group;
using Counts = std::map<std::string, double, std::less<>>;

constexpr std::string_view likwid_groups = "/usr/share/likwid/perfgroups";

Group group_of(std::string_view text, const events::Resolver& resolver) {
  return metrics::resolve_group(metrics::parse_group_file(text, "mine.txt"), resolver);
}

metrics::MetricValue value_of(const metrics::Metric& metric, const Counts& counts, double seconds = 2) {
  return metric.evaluate(
      [&](std::string_view name) {
        const auto found = counts.find(name);
        return found == counts.end() ? std::nullopt : std::optional{found->second};
      },
      seconds);
}

/// "name|unit|formula" for each metric.
std::string outline(const Group& group) {
  std::string text;
  for (const auto& metric : group.metrics)
    text += fmt::format("{}|{}|{};", metric.name, metric.unit, metric.formula.text());
  return text;
}

std::string unsupported_events(const Group& group) {
  std::string names;
  for (const auto& event : group.events) names += event.is_supported() ? "" : event.name + " ";
  return names;
}

TEST(GroupFile, ReadsLikwidsFormat) {
  const NamedMachine cpu{skylake_x};
  const auto group = group_of(
      "SHORT Branch health\n\nEVENTSET\nFIXC0 INSTR_RETIRED_ANY\nPMC0  BR_MISP_RETIRED_ALL_BRANCHES\n\n"
      "METRICS\nWrong guesses per second [1/s] PMC0/time\nPer 1000 1.E03*PMC0/FIXC0\n\nLONG\nx = (prose\nMETRICS\n",
      cpu.resolver);
  EXPECT_EQ(std::tuple(group.name, group.summary, group.explanation),
            std::tuple("mine", "Branch health", "x = (prose\nMETRICS"));
  EXPECT_EQ(std::tuple(group.metrics.at(0).name, group.metrics.at(0).unit),
            std::tuple("Wrong guesses per second", "1/s"));
  const Counts counts{{"INSTR_RETIRED_ANY", 4000}, {"BR_MISP_RETIRED_ALL_BRANCHES", 10}};
  EXPECT_EQ(value_of(group.metrics.at(0), counts).value, 5);
  EXPECT_EQ(value_of(group.metrics.at(1), counts).value, 2.5);
  EXPECT_TRUE(group.ledger.empty());
}

TEST(GroupFile, GivesTheSameResultHoweverItWasSaved) {
  const NamedMachine cpu{skylake_x};
  for (const auto* text :
       {"EVENTSET\nPMC0 cs\nPMC1 faults\nMETRICS\nLong ratio [x] PMC0/PMC1",
        "\uFEFFEVENTSET\r\nPMC0\tcs\r\nPMC1\tfaults \r\n\r\nMETRICS\r\nLong\tratio [x]\tPMC0/PMC1\r\n",
        "My title\neventset:\n\n  pmc0 cs\n\n  pmc1 faults\n\nMetrics\n\nLong ratio [x] PMC0/pmc1\n\nlong\n1+\n",
        "EVENTSET PMC0\u00A0cs\nPMC1 faults\u200B\nMETRICS # Mine\nLong\u00A0ratio [x]\u00A0PMC0 ÷ PMC1\u00A0\n",
        "METRICS\n# A comment\nLong ratio [x] PMC0 / PMC1 # why\nEVENTSET\nPMC0 cs\nPMC1 faults\n"}) {
    EXPECT_EQ(outline(group_of(text, cpu.resolver)), "Long ratio|x|cs / faults;") << text;
  }
}

TEST(GroupFile, TellsASpacedFormulaFromItsName) {
  const NamedMachine cpu{skylake_x};
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"Gap A - B", "Gap||cs - faults;"},
      {"Gap A − B", "Gap||cs - faults;"},
      {"Loads – all 2 × A", "Loads – all||2 * cs;"},
      {"Level 2 100*A", "Level 2||100 * cs;"},
      {"Share % A/B", "Share %||cs / faults;"},
      {"Loads - A", "Loads -||cs;"},
      {"Level 2 A", "Level 2||cs;"},
      {"Rate = 2 * A", "Rate =||2 * cs;"},
      {"Most max(A, B)", "Most||max(cs, faults);"},
      {"Sum (all) (A + B) / 2", "Sum (all)||(cs + faults) / 2;"},
      {"Minus one -A", "Minus one||-cs;"},
      {"Pick A if A > B else B", "Pick||cs if cs > faults else faults;"}};
  for (const auto& [line, expected] : cases) {
    EXPECT_EQ(outline(group_of(fmt::format("EVENTSET\nA cs\nB faults\nMETRICS\n{}", line), cpu.resolver)), expected);
  }
}

TEST(GroupFile, NamesTheLineAtFault) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "no EVENTSET"},
      {"EVENTSET\ncycles\n", "line 2: 'cycles' is not a counter and an event"},
      {"EVENTSET\nA cs\nMETRICS\nA/2\n", "line 4: 'A/2' is not a name and a formula"},
      {"EVENTSET\nA cs\nMETRICS\nHalf (A/2\n", "line 4: cannot read the formula"},
      {"EVENTSET\nA cs\nMETRICS\nHalf 0,5*A\n", "a comma is out of place"},
      {"EVENTSET\nA cs\nMETRICS\nKilo A/1 000\n", "has a space in it"},
      {{"\xFF\xFE"
        "E\0V\0",
        6},
       "UTF-16"}};
  for (const auto& mistake : cases) {
    EXPECT_TRUE(
        contains(error_of([&] { return metrics::parse_group_file(mistake.first, "mine.txt"); }), mistake.second));
  }
}

TEST(Group, AMetricWithAMissingOperandIsUnavailableAndHarmsNoOther) {
  const NamedMachine cpu{skylake_x};
  const auto group = group_of(
      "EVENTSET\nPMC0 cs\nPMC1 NO_SUCH_EVENT_AT_ALL\nPMC2 faults\nPMC2 migrations\n\nPMC3 dummy\n"
      "METRICS\nUnknown event PMC0+PMC1\nReused PMC2\nUndeclared PMC0+PMC7\nGood PMC0*2\n",
      cpu.resolver);
  const Counts counts{{"cs", 3}, {"faults", 5}, {"migrations", 7}};
  EXPECT_EQ(unsupported_events(group), "NO_SUCH_EVENT_AT_ALL ");
  for (const std::size_t index : {0U, 1U, 2U}) EXPECT_FALSE(value_of(group.metrics.at(index), counts).value) << index;
  EXPECT_EQ(value_of(group.metrics.at(3), counts).value, 6);
  for (const auto* code :
       {"group-event-unknown", "group-counter-reused", "group-variable-unknown", "group-line-ignored"}) {
    EXPECT_TRUE(group.ledger.has(code)) << code;
  }
}

TEST(Group, TakesConstantsFromTheMachineAndAddsTheFixedCounters) {
  DescribedMachine machine{skylake_x};
  machine.intel_core().topology(2, 3, 2).file("devices/system/cpu/cpu0/tsc_freq_khz", "2000000\n");
  const auto group =
      group_of("EVENTSET\nPMC0 cs\nMETRICS\nX num_sockets*num_cores*inverseClock*FIXC1\n", machine.resolver());
  EXPECT_EQ(group.metrics.at(0).operands(), std::vector<std::string>{"cycles"});
  EXPECT_DOUBLE_EQ(value_of(group.metrics.at(0), {{"cycles", 2e9}}).value.value(), 12);
  EXPECT_TRUE(
      contains(error_of([&] { group_of("REQUIRE_NOHT\nEVENTSET\nA cs\n", machine.resolver()); }), "REQUIRE_NOHT"));
}

TEST(Group, FlagsAnImpossibleShareWithoutClampingIt) {
  const NamedMachine cpu{zen_3};
  const auto rate = metrics::load_group("branch-mispredict-rate", cpu.resolver).metrics.at(0);
  EXPECT_FALSE(value_of(rate, {{"branches", 100}, {"branch-misses", 100}}).out_of_range);
  const auto impossible = value_of(rate, {{"branches", 100}, {"branch-misses", 104}});
  EXPECT_EQ(std::tuple(impossible.value, impossible.out_of_range), std::tuple(104, true));
}

TEST(Group, NeverMixesCoreTypesInOneQuotient) {
  DescribedMachine machine{alder_lake};
  const auto flops = metrics::load_group("flops", machine.hybrid_cores().resolver());
  for (const auto& event : flops.events) EXPECT_EQ(event.encodings.size(), 1U) << event.name;
  EXPECT_TRUE(flops.ledger.has("one-core-type"));
  const auto cache = metrics::load_group("cache", machine.resolver());
  EXPECT_TRUE(cache.ledger.empty());
  EXPECT_TRUE(contains(outline(cache),
                       "L3 misses per 1000 instructions (cpu_atom)||1000 * {cpu_atom/MEM_LOAD_UOPS_RETIRED.DRAM_HIT/} "
                       "/ {cpu_atom/instructions/};"));
  EXPECT_EQ(metrics::load_group("IPC", machine.resolver()).events.at(0).encodings.size(), 2U);
}

TEST(OurGroups, ResolveOnEachCpuThatHasThem) {
  const std::pair<std::string_view, std::string_view> cpus[] = {{"GenuineIntel-6-4F", "topdown"},
                                                                {skylake_x, "topdown topdown2"},
                                                                {"GenuineIntel-6-6A", "topdown topdown2"},
                                                                {sapphire_rapids, "topdown topdown2"},
                                                                {"AuthenticAMD-23-31", ""},
                                                                {zen_3, ""},
                                                                {"AuthenticAMD-25-11", "topdown topdown2"},
                                                                {"AuthenticAMD-26-2", "topdown topdown2"},
                                                                {"GenuineIntel-6-7E", "topdown topdown2"},
                                                                {"GenuineIntel-6-A7", "topdown topdown2"},
                                                                {"GenuineIntel-6-AA", "topdown topdown2"},
                                                                {"GenuineIntel-6-AD", "topdown topdown2"},
                                                                {"GenuineIntel-6-AF", "topdown topdown2"},
                                                                {"GenuineIntel-6-BD", "topdown topdown2"},
                                                                {"GenuineIntel-6-C5", "topdown topdown2"},
                                                                {"GenuineIntel-6-CC", "topdown topdown2"},
                                                                {"GenuineIntel-6-DD", "topdown topdown2"},
                                                                {"0x410fd8e0", "topdown topdown2"},
                                                                {"0x410fd840", "topdown topdown2"},
                                                                {"0x411fd401", "topdown topdown2"},
                                                                {"0x410fd490", "topdown topdown2"},
                                                                {"0x410fd4f0", "topdown topdown2"}};
  for (const auto& [id, topdown] : cpus) {
    const NamedMachine cpu{id};
    const auto names =
        fmt::format("os ipc branches cache tlb flops memory {} {}", topdown, id.starts_with("0x") ? "" : "energy");
    for (const auto name : split(names, " ")) {
      const auto group = metrics::load_group(name, cpu.resolver);
      EXPECT_EQ(unsupported_events(group), "") << id << " " << name;
      EXPECT_TRUE(group.ledger.empty()) << id << " " << name;
    }
  }
  EXPECT_TRUE(contains(error_of([] { return metrics::load_group("topdown", NamedMachine{zen_3}.resolver); }),
                       "not known to have"));
  EXPECT_TRUE(
      contains(error_of([] { return metrics::load_group("brnaches", NamedMachine{zen_3}.resolver); }), "'branches'"));
}

TEST(OurGroups, AllResolveOnEveryKnownCpu) {
  for (const auto& cpu : events::known_cpus()) {
    for (const auto& [name, encoding] : group_encodings(NamedMachine{cpu.text()}.resolver)) {
      const bool lacks_energy = cpu.is_arm() || (cpu.is_amd() && cpu.family < 23);
      if (name.starts_with("energy") && lacks_energy) continue;
      EXPECT_FALSE(contains(encoding, "unsupported")) << cpu.text() << " " << name;
    }
  }
}

TEST(OurGroups, AreEncodedAlikeWithIntelsFiles) {
  HODO_NEED_CORPUS();
  for (const auto id : {skylake_x, sapphire_rapids, alder_lake})
    expect_same_groups_with_tables(std::string{id}, corpus_path("intel-perfmon"));
}

TEST(OurGroups, UseTheMemoryControllersAndMasksThatEachCpuHas) {
  const auto encoding = [](std::string_view id, const std::string& name) {
    return group_encodings(NamedMachine{id}.resolver)[name];
  };
  for (const auto* id : {"GenuineIntel-6-7E", "GenuineIntel-6-A7"})
    EXPECT_NE(encoding(id, "memory uncore_imc/data_reads/"), "") << id;
  EXPECT_EQ(encoding("AuthenticAMD-25-11", "flops fp_ret_sse_avx_ops.all"), "cpu:0x1f03:0x0 ");
  EXPECT_EQ(encoding("AuthenticAMD-26-2", "flops fp_ret_sse_avx_ops.all"), "cpu:0xf03:0x0 ");
}

TEST(OurGroups, TopdownTakesGeneralCountersInAGuestAndAllowsForSmt) {
  DescribedMachine guest{"GenuineIntel-6-6A"};
  const auto counted = metrics::load_group("topdown", guest.intel_core().resolver());
  EXPECT_EQ(value_of(counted.metrics.at(0), {{"TOPDOWN.SLOTS_P", 500}, {"UOPS_RETIRED.SLOTS", 100}}).value, 20);
  const Counts busy_sibling{{"cycles", 100},
                            {"UOPS_RETIRED.RETIRE_SLOTS", 100},
                            {"CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", 0},
                            {"CPU_CLK_UNHALTED.REF_XCLK", 7}};
  for (const int threads : {1, 2}) {
    DescribedMachine machine{skylake_x};
    const auto group = metrics::load_group("topdown", machine.intel_core().topology(1, 2, threads).resolver());
    EXPECT_EQ(value_of(group.metrics.at(0), busy_sibling).value, 25 * threads);
    EXPECT_EQ(group.events.size(), threads == 1 ? 5U : 7U);
  }
}

TEST(GroupFile, DefinitionsStandForTheirFormulas) {
  const NamedMachine cpu{skylake_x};
  EXPECT_EQ(outline(group_of("EVENTSET\nA cs\nDEFINE\nb A + 1\nc 2*b\nMETRICS\nM c/b", cpu.resolver)),
            "M||2 * (cs + 1) / (cs + 1);");
  EXPECT_TRUE(contains(error_of([&] { group_of("EVENTSET\nA cs\nDEFINE\nA 1\n", cpu.resolver); }), "line 4"));
  std::string doubling = "EVENTSET\nd0 cs\nDEFINE\n";
  for (int step = 0; step < 40; ++step) doubling += fmt::format("d{1} d{0}+d{0}\n", step, step + 1);
  EXPECT_NE(error_of([&] { group_of(doubling, cpu.resolver); }), "");
}

TEST(OurGroups, AreAllExplainedAndDeclareWhatTheyUse) {
  const auto files = list_folder(source_path("groups"));
  EXPECT_GT(files.size(), 30U);
  for (const auto& file : files) {
    const auto group = metrics::parse_group_file(read_file(source_path("groups/" + file)), file);
    EXPECT_TRUE(group.ledger.empty()) << file;
    EXPECT_FALSE(group.summary.empty() || group.explanation.empty() || group.metrics.empty()) << file;
  }
}

TEST(OurGroups, TopdownLevelTwoSplitsLevelOneExactly) {
  for (const auto id :
       {skylake_x, sapphire_rapids, std::string_view{"GenuineIntel-6-6A"}, std::string_view{"AuthenticAMD-25-11"}}) {
    const NamedMachine cpu{id};
    const auto total = [&](std::string_view name) {
      double sum = 0;
      for (const auto& metric : metrics::load_group(name, cpu.resolver).metrics) {
        // In proportions that leave no share below 0.
        const Counts large{{"TOPDOWN.SLOTS", 90'000},
                           {"PERF_METRICS.RETIRING", 20'000},
                           {"PERF_METRICS.BAD_SPECULATION", 20'000},
                           {"PERF_METRICS.FRONTEND_BOUND", 20'000},
                           {"PERF_METRICS.BACKEND_BOUND", 30'000}};
        const auto count = [&](std::string_view event) {
          const auto found = large.find(event);
          return found != large.end() ? found->second
                                      : static_cast<double>(1000 + std::hash<std::string_view>{}(event) % 1000);
        };
        if (metric.name != "Other thread") sum += metric.evaluate(count, 1).value.value();
      }
      return sum;
    };
    EXPECT_NEAR(total("topdown2"), total("topdown"), 1e-9) << id;
  }
}

TEST(LikwidGroups, AllParse) {
  if (!std::filesystem::exists(likwid_groups)) GTEST_SKIP() << "Debian's likwid is not installed";
  std::size_t parsed = 0;
  for (const auto& folder : list_folder(std::string{likwid_groups})) {
    for (const auto& file : list_folder(fmt::format("{}/{}", likwid_groups, folder))) {
      const auto path = fmt::format("{}/{}/{}", likwid_groups, folder, file);
      EXPECT_EQ(error_of([&] { parsed += metrics::parse_group_file(read_file(path), path).metrics.empty() ? 0 : 1; }),
                "");
    }
  }
  EXPECT_GE(parsed, 717U);
}

TEST(LikwidGroups, ResolveAsTheManualSays) {
  if (!std::filesystem::exists(likwid_groups)) GTEST_SKIP() << "Debian's likwid is not installed";
  const std::pair<std::string_view, std::string_view> cpus[] = {{"GenuineIntel-6-3D-4", "broadwell"},
                                                                {"GenuineIntel-6-4F-1", "broadwellEP"},
                                                                {"GenuineIntel-6-5E-3", "skylake"},
                                                                {skylake_x, "skylakeX"},
                                                                {"GenuineIntel-6-55-7", "CLX"},
                                                                {"GenuineIntel-6-7E-5", "ICL"},
                                                                {"GenuineIntel-6-6A-6", "ICX"},
                                                                {"GenuineIntel-6-8C-1", "TGL"},
                                                                {"GenuineIntel-6-A7-1", "RKL"},
                                                                {"AuthenticAMD-23-1-1", "zen"},
                                                                {"AuthenticAMD-23-31-0", "zen2"},
                                                                {zen_3, "zen3"},
                                                                {"0x410fd0c0", "arm8_n1"}};
  const std::string manual = read_file(source_path("docs/groups.md"));
  for (const auto& [id, folder] : cpus) {
    const NamedMachine cpu{id};
    const auto files = list_folder(fmt::format("{}/{}", likwid_groups, folder));
    std::vector<std::string> partial;
    for (const auto& file : files) {
      const auto group = metrics::load_group(fmt::format("{}/{}/{}", likwid_groups, folder, file), cpu.resolver);
      if (!unsupported_events(group).empty() || !group.ledger.empty()) partial.push_back(group.name);
    }
    const auto row = fmt::format("| `{}` | {} of {} | {} |", folder, files.size() - partial.size(), files.size(),
                                 fmt::join(partial, ", "));
    EXPECT_NE(manual.find(row), std::string::npos) << "the manual lacks " << row;
  }
}

TEST(IntelMetrics, EveryFormulaParsesAndEvaluates) {
  HODO_NEED_CORPUS();
  const std::tuple<std::string_view, std::string_view, std::size_t> files[] = {
      {skylake_x, "SKX/metrics/skylakex_metrics.json", 260},
      {skylake_x, "SKX/metrics/perf/skylakex_metrics_perf.json", 39},
      {sapphire_rapids, "SPR/metrics/sapphirerapids_metrics.json", 308},
      {sapphire_rapids, "SPR/metrics/perf/sapphirerapids_metrics_perf.json", 58},
      {alder_lake, "ADL/metrics/alderlake_metrics_goldencove_core.json", 231}};
  const auto any_count = [](std::string_view name) {
    return static_cast<double>(1000 + std::hash<std::string_view>{}(name) % 9973);
  };
  for (const auto& [id, file, count] : files) {
    const auto path = corpus_path(fmt::format("intel-perfmon/{}", file));
    const auto definition = metrics::parse_intel_metrics(read_file(path), path).all;
    EXPECT_EQ(definition.metrics.size(), count) << file;
    for (const auto& metric : definition.metrics)
      EXPECT_EQ(metric.formula.evaluate(any_count).reason, "") << metric.name;

    // The corpus has no uncore files, and package energy has no raw counter in Linux.
    const NamedMachine cpu{id, corpus_path("intel-perfmon")};
    for (const auto& event : definition.events) {
      if (event.text.find("UNC_") != std::string::npos || event.text.starts_with("FREERUN_")) continue;
      EXPECT_EQ(cpu.resolver.resolve(event.text).unsupported, "") << event.text;
    }
  }
}

TEST(IntelMetrics, AreChosenByNameOrGroupAndCountOnlyWhatTheyNeed) {
  HODO_NEED_CORPUS();
  DescribedMachine machine{skylake_x, corpus_path("intel-perfmon")};
  machine.intel_core().topology(1, 4, 1).file("devices/system/cpu/cpu0/tsc_freq_khz", "2000000\n");
  const auto frontend = metrics::load_group("tma_frontend_bound", machine.resolver());
  EXPECT_EQ(frontend.events.size(), 2U) << "without SMT the any-thread events are not needed";
  const Counts counts{
      {"IDQ_UOPS_NOT_DELIVERED.CORE", 1000}, {"CPU_CLK_UNHALTED.THREAD", 1000}, {"CPU_CLK_UNHALTED.REF_TSC", 800}};
  EXPECT_EQ(value_of(frontend.metrics.at(0), counts).value, 25);
  EXPECT_GE(metrics::load_group("TmaL1", machine.resolver()).metrics.size(), 4U);
  for (const auto* name : {"cpu_operating_frequency", "Info_System_Core_Frequency"}) {
    EXPECT_DOUBLE_EQ(value_of(metrics::load_group(name, machine.resolver()).metrics.at(0), counts, 7).value.value(),
                     2.5)
        << name;
  }
}

TEST(IntelMetrics, PerfsFormScalesAndRefersToOtherMetrics) {
  const auto read = [](std::string_view json) { return metrics::parse_intel_metrics(json, "m.json").all; };
  const NamedMachine cpu{skylake_x};
  const auto group =
      metrics::resolve_group(read(R"([{"MetricName": "a", "MetricExpr": "b / duration_time", "ScaleUnit": "100%"},
                                                     {"MetricName": "b", "MetricExpr": "cpu@event\\=0x3c@ * 2"}])"),
                             cpu.resolver);
  EXPECT_EQ(outline(group), "a|%|100 * ({cpu/event=0x3c/} * 2 / time);b||{cpu/event=0x3c/} * 2;");
  EXPECT_TRUE(contains(
      error_of([&] { read(R"([{"MetricName": "a", "MetricExpr": "b"}, {"MetricName": "b", "MetricExpr": "a"}])"); }),
      "circle"));
}

/// `count` copies of `pattern`, with each one's number for {0} and the next number for {1}.
std::string numbered(std::string_view pattern, int count) {
  std::string text;
  for (int number = 0; number < count; ++number) text += fmt::format(fmt::runtime(pattern), number, number + 1);
  return text;
}

TEST(GroupFile, KeepsItsLimits) {
  const auto refusal = [](const std::string& text) {
    return error_of([&] { return metrics::parse_group_file(text, "mine.txt"); });
  };
  const auto events = "EVENTSET\n" + numbered("E{0} cs\n", 1000);
  const auto full = events + "METRICS\n" + numbered("M{0} E{0}/2\n", 1000);
  EXPECT_EQ(refusal(full), "");
  EXPECT_TRUE(contains(refusal(events + "X cs\n"), "more than 1000 events"));
  EXPECT_TRUE(contains(refusal(full + "X E1\n"), "1000 metrics"));
  EXPECT_TRUE(contains(refusal(full + std::string(1 << 20, '\n')), "1 MiB"));
  EXPECT_TRUE(contains(refusal("EVENTSET\nA " + std::string(512, 'x')), "longer than 512 bytes"));
  EXPECT_TRUE(contains(refusal("EVENTSET\nA cs\nMETRICS\nM sum(" + numbered("1,", 100'000) + "1)"), "100,000 terms"));
}

TEST(IntelMetrics, KeepTheirLimits) {
  const auto refusal = [](const std::string& list) {
    return error_of([&] {
      return metrics::parse_intel_metrics("[" + list + R"({"MetricName": "z", "MetricExpr": "1"}])", "m.json");
    });
  };
  constexpr std::string_view link = R"({{"MetricName": "m{0}", "MetricExpr": "m{1}"}},)";
  EXPECT_EQ(refusal(numbered(link, 33)), "");
  EXPECT_TRUE(contains(refusal(numbered(link, 34)), "more than 32 deep"));
  EXPECT_TRUE(contains(refusal(numbered(R"({{"MetricName": "m{0}", "MetricExpr": "1"}},)", 10'000)), "10,000 metrics"));
  EXPECT_TRUE(contains(refusal(R"({"MetricName": "a", "Formula": ")" + numbered("e+", 900) +
                               R"(e", "Events": [{"Alias": "e", "Name": ")" + std::string(10'000, 'x') + R"("}]},)"),
                       "8.00 MiB"));
}

TEST(IntelMetrics, AreReadHoweverTheyWereTyped) {
  const NamedMachine cpu{skylake_x};
  const auto read = [&](std::string_view json) {
    return outline(metrics::resolve_group(metrics::parse_intel_metrics(json, "m.json").all, cpu.resolver));
  };
  EXPECT_EQ(read(R"({"metrics": [{"metric_name": " a ", "formula": "e − c", "unitofmeasure": "Percent",
                                  "events": [{"name": "cs ", "alias": "e"}], "constants": [{"Name": 20, "Alias": "c"}]}]})"),
            "a|%|cs - 20;");
  EXPECT_EQ(read(R"([{"MetricName": "a", "MetricExpr": "cs", "scaleunit": 100}])"), "a||100 * cs;");
  EXPECT_TRUE(contains(error_of([&] { read(R"([{"MetricName": "a", "MetricExpr": "cs", "ScaleUnit": "0,001ms"}])"); }),
                       "comma"));
}

TEST(IntelMetrics, AMissingFileIsNamed) {
  const TempDir folder;
  folder.write("mapfile.csv", "GenuineIntel-6-55,V1,/e.json,core\nGenuineIntel-6-55,V1,/gone.json,metrics\n");
  const NamedMachine cpu{skylake_x, folder.path()};
  EXPECT_TRUE(contains(error_of([&] { (void)metrics::load_group("Frontend_Bound", cpu.resolver); }), "gone.json"));
}

}  // namespace
}  // namespace hodo::test
