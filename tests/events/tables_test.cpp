#include "events/tables.hpp"

#include "events/catalog.hpp"
#include "events/described_machine.hpp"
#include "events/intel_events.hpp"

namespace hodo::test {
namespace {

std::string perfmon() { return corpus_path("intel-perfmon"); }

std::vector<events::ListedEvent> vendor_events(const events::Resolver& resolver) {
  return events::list_events(resolver, {events::Section::vendor}, events::NameFilter{{}}, false);
}

TEST(VendorNames, EverySpellingGivesTheSameEvent) {
  const NamedMachine cpu{skylake_x};
  for (const auto* name :
       {"BR_MISP_RETIRED.ALL_BRANCHES", "br_misp_retired.all_branches", "BR_MISP_RETIRED_ALL_BRANCHES",
        "skx::BR_MISP_RETIRED:ALL_BRANCHES", "BR_MISP_RETIRED", "cpu/br_misp_retired.all_branches/"}) {
    EXPECT_EQ(cpu.attr(name).config, 0xc5U) << name;
  }
  for (const auto* name : {"UOPS_ISSUED.STALL_CYCLES", "UOPS_ISSUED:ANY:c=1:i", "uops_issued.any:c1:i1",
                           "uops_issued.any/cmask=1,inv=1/", "UOPS_ISSUED_ANY:PMC0:THRESHOLD=0x1:invert"}) {
    EXPECT_EQ(cpu.attr(name).config, 0x0180010eU) << name;
  }
  EXPECT_TRUE(contains(cpu.resolver.resolve("icl::INST_RETIRED").unsupported, "another CPU"));
}

TEST(VendorNames, FollowLikwidsRulesOnItsCounters) {
  const NamedMachine cpu{skylake_x};
  EXPECT_TRUE(cpu.attr("INSTR_RETIRED_ANY:FIXC0").exclude_kernel);
  EXPECT_FALSE(cpu.attr("INSTR_RETIRED_ANY:FIXC0:KERNEL").exclude_kernel);
  EXPECT_FALSE(cpu.attr("INSTR_RETIRED_ANY:FIXC0:KERNEL").exclude_user);
  EXPECT_FALSE(cpu.attr("context-switches:PMC0").exclude_kernel);
  EXPECT_EQ(cpu.attr("UOPS_ISSUED_ANY:PMC0:EDGEDETECT").config, 0x0104010eU);
  EXPECT_EQ(cpu.attr("UOPS_ISSUED_ANY:PMC0:THRESHOLD=10").config, 0x1000010eU) << "values are always hex";
  EXPECT_EQ(cpu.attr("OFFCORE_RESPONSE_0_OPTIONS:PMC1:MATCH0=0x81:MATCH1=0x3fffc0").config1, 0x3fffc00081U);
}

TEST(VendorNames, LibpfmComposesUnitMasksAndAttributes) {
  const NamedMachine cpu{skylake_x};
  const auto offcore = cpu.attr("OFFCORE_RESPONSE_0:DMND_DATA_RD:L3_HIT:SNP_ANY:u");
  EXPECT_EQ(std::tuple(offcore.config, offcore.config1), std::tuple(0x1b7U, 0x3f803c0001U));
  EXPECT_TRUE(offcore.exclude_kernel);
  EXPECT_EQ(cpu.attr("MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=64").config1, 64U);
  EXPECT_EQ(NamedMachine{zen_3}.attr("IC_TAG_HIT_MISS:IC_MISS").config, 0x1'0000'188eU);
}

TEST(BuiltInNames, AllEncodeOnTheCpusTheyAreFor) {
  for (const auto* id : {"GenuineIntel-6-4F", "GenuineIntel-6-55-7", "GenuineIntel-6-6A", "GenuineIntel-6-8F",
                         "GenuineIntel-6-97", "GenuineIntel-6-C6", "AuthenticAMD-23-1", "AuthenticAMD-25-1",
                         "AuthenticAMD-25-11", "AuthenticAMD-26-2", "0x410fd0c0", "0x410fd4f0"}) {
    const NamedMachine cpu{id};
    const auto entries = cpu.resolver.tables().all([](auto&, auto&) { return true; });
    EXPECT_GT(entries.size(), 50U) << id;
    for (const auto& entry : entries) {
      if (entry.source != "built-in" || !entry.unsupported.empty() || entry.pmu == "power" || entry.pmu == "msr")
        continue;
      EXPECT_EQ(cpu.resolver.resolve(entry.name).unsupported, "") << id << " " << entry.name;
    }
  }
}

TEST(IntelJson, EncodesEveryField) {
  HODO_NEED_CORPUS();
  const NamedMachine cpu{skylake_x, perfmon()};
  const std::tuple<std::string_view, std::uint64_t, std::uint64_t> cases[] = {
      {"CYCLE_ACTIVITY.STALLS_TOTAL", 0x040004a3, 0},
      {"UOPS_ISSUED.STALL_CYCLES", 0x0180010e, 0},
      {"MACHINE_CLEARS.COUNT", 0x010401c3, 0},
      {"INST_RETIRED.ANY", 0xc0, 0},
      {"CPU_CLK_UNHALTED.THREAD_ANY", 0x20003c, 0},
      {"CPU_CLK_UNHALTED.REF_TSC", 0x300, 0},
      {"MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32", 0x1cd, 32},
      {"FRONTEND_RETIRED.LATENCY_GE_8", 0x1c6, 0x400806},
      {"OFFCORE_RESPONSE.DEMAND_DATA_RD.L3_HIT.ANY_SNOOP", 0x1b7, 0x3f803c0001}};
  for (const auto& [name, config, config1] : cases) {
    EXPECT_EQ(std::tuple(cpu.attr(name).config, cpu.attr(name).config1), std::tuple(config, config1)) << name;
  }
  const auto latency = cpu.resolver.resolve("FRONTEND_RETIRED.LATENCY_GE_8");
  EXPECT_TRUE(latency.encodings.at(0).counters.taken_alone);
  EXPECT_EQ(latency.default_period, 100'007U);
}

TEST(IntelJson, NeverDropsATermThatTheKernelLacks) {
  HODO_NEED_CORPUS();
  DescribedMachine machine{skylake_x, perfmon()};
  EXPECT_TRUE(contains(machine.intel_core().event("FRONTEND_RETIRED.DSB_MISS").unsupported, "frontend=0x11"));
}

TEST(IntelJson, GivesEachCoreTypeItsOwnEncoding) {
  HODO_NEED_CORPUS();
  DescribedMachine machine{alder_lake, perfmon()};
  const auto event = machine.hybrid_cores().event("dtlb_load_misses.walk_completed");
  std::map<std::string, std::uint64_t> configs;
  for (const auto& encoding : event.encodings) configs[encoding.pmu] = encoding.attr.config;
  EXPECT_EQ(configs, (decltype(configs){{"cpu_atom", 0xe08}, {"cpu_core", 0xe12}}));
  EXPECT_EQ(machine.attr("cpu_atom/dtlb_load_misses.walk_completed/").type, 10U);
}

TEST(IntelJson, EncodesUncoreAndExtendedMasks) {
  const auto read = [](const std::string& fields) {
    const auto event = events::parse_intel_events(R"([{"EventName": "E", )" + fields + "}]", "f", "cpu").at(0);
    return event.pmu + "/" + event.terms;
  };
  EXPECT_EQ(read(R"("EventCode": "0xc4", "UMask": "0x11", "UMaskExt": "0x01", "Equal": "1")"),
            "cpu/event=0xc4,umask=0x111,eq=0x1");
  EXPECT_EQ(read(R"("Unit": "CHA", "EventCode": "0x35", "UMask": "0x01", "UMaskExt": "0xC817FE")"),
            "uncore_cha/event=0x35,umask=0xc817fe01");
  EXPECT_EQ(
      read(
          R"("Unit": "IIO", "EventCode": "0x83", "UMask": "4", "PortMask": "0x02", "FCMask": "7", "UMaskExt": "0x7002")"),
      "uncore_iio/event=0x83,umask=0x4,ch_mask=0x2,fc_mask=0x7");
  EXPECT_EQ(read(R"("Unit": "QPI LL", "EventCode": "0x02", "ExtSel": "1")"), "uncore_qpi/event=0x102");
  EXPECT_EQ(read(R"("Unit": "iMC", "EventCode": "0x00", "Counter": "FIXED")"), "uncore_imc/event=0xff");
  EXPECT_TRUE(contains(error_of([&] { read(R"("EventCode": "twelve")"); }), "the EventCode of E is 'twelve'"));
}

TEST(Mapfile, FindsColumnsByTheirTitles) {
  const auto rows =
      events::parse_mapfile("EVENTTYPE;Filename;Version;Family-model\r\ncore;/a.json;V1;GenuineIntel-6-55\r\n", "d",
                            events::CpuId::parse("GenuineIntel-6-55-4"));
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].path, "d/a.json");
  EXPECT_EQ(rows[0].type, "core");
}

TEST(Mapfile, MatchesTheWholeKey) {
  constexpr std::string_view text =
      "\xEF\xBB\xBF"
      "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\r\n"
      "GenuineIntel-6-55-[01234],V1,/skx.json,core,,,\r\n"
      "GenuineIntel-6-55-[56789ABCDEF],V1,/clx.json,core,,,\r\n"
      "GenuineIntel-6-5,V1,/old.json,core,,,\r\n"
      "GenuineIntel-18-1,V1,/nvl.json,hybridcore,0x20,0x000002,LowPower_Atom\r\n";
  const auto files = [&](std::string_view id) {
    std::string found;
    for (const auto& row : events::parse_mapfile(text, "d", events::CpuId::parse(id)))
      found += row.path + " " + row.core_pmu;
    return found;
  };
  EXPECT_EQ(files("GenuineIntel-6-55-4"), "d/skx.json cpu");
  EXPECT_EQ(files("genuineintel-6-55-b"), "d/clx.json cpu");
  EXPECT_EQ(files("GenuineIntel-6-05"), "d/old.json cpu");
  EXPECT_EQ(files("GenuineIntel-18-1-0"), "d/nvl.json cpu_lowpower");
  EXPECT_EQ(files("GenuineIntel-18-10"), "");
}

TEST(UnknownCpu, KeepsGenericRawAndAdvertisedEvents) {
  DescribedMachine machine{"GenuineIntel-6-FE-0"};
  machine.intel_core("cpu", 4, "events/mem-loads=event=0xcd,umask=0x1,ldlat=3");
  EXPECT_EQ(machine.attr("mem-loads").config1, 3U);
  EXPECT_EQ(machine.attr("cpu/mem-loads,ldlat=30/").config1, 30U);
  EXPECT_TRUE(machine.event("cycles").is_supported() && machine.event("r01c2").is_supported());
  EXPECT_EQ(machine.resolver().tables().missing_model_warning().value().code, "model-tables-missing");
  EXPECT_TRUE(contains(machine.error("FUTURE_EVENT.ANY_WHATEVER"), "--event-path"));
}

TEST(UnknownCpu, GainsATableAsData) {
  const TempDir folder;
  folder.write("mapfile.csv", "GenuineIntel-6-FE,V1,/new.json,core,,,\nGenuineIntel-6-FD,V1,/absent.json,core,,,\n");
  folder.write("new.json", R"({"Events": [{"EventName": "FUTURE.ANY", "EventCode": "0xAB", "UMask": "0xCD"}]})");
  const NamedMachine cpu{"GenuineIntel-6-FE-0", folder.path()};
  EXPECT_EQ(cpu.attr("future_any").config, 0xcdabU);
  EXPECT_FALSE(cpu.resolver.tables().missing_model_warning());

  const NamedMachine other{"GenuineIntel-6-FD-0", folder.path()};
  EXPECT_FALSE(vendor_events(other.resolver).empty());
  EXPECT_TRUE(other.resolver.ledger().has("event-file-missing"));
}

std::string terms_of(const std::string& fields) {
  return events::parse_intel_events(R"({"events": [{"eventname": "E", )" + fields + "}]}", "f", "cpu").at(0).terms;
}

TEST(IntelJson, ReadsFieldsHoweverTheyWereTyped) {
  for (const auto* fields :
       {R"("EventCode": "0x0e", "UMask": "0x01", "Invert": "1")", R"("eventcode": 14, "umask": 1.0, "INVERT": true)",
        R"("Event Code": " 0X0E\u00a0", "u_mask": "1", "Invert": 1, "CounterMask": "NULL")"}) {
    EXPECT_EQ(terms_of(fields), "event=0xe,umask=0x1,inv=0x1") << fields;
  }
}

TEST(IntelJson, NeverTakesAStrangeValueForZero) {
  const std::pair<std::string, std::string_view> cases[] = {
      {R"("EventCode": "")", "E has no EventCode"},
      {R"("EventCode": 1, "UMask": -1)", "UMask of E is '-1'"},
      {R"("EventCode": 1, "UMask": 1.5)", "UMask of E is '1.5'"},
      {R"("EventCode": 1, "UMask": ["0x1"])", "UMask is not one value"},
      {R"("EventCode": 1, "UMask": "1", "umask": "2")", "two values for UMask"},
      {R"("EventCode": 1, "SampleAfterValue": "2,000,003")", "SampleAfterValue of E is '2,000,003'"}};
  for (const auto& mistake : cases) EXPECT_TRUE(contains(error_of([&] { terms_of(mistake.first); }), mistake.second));
}

std::string alder_lake_rows(const std::string& text) {
  std::string found;
  for (const auto& row : events::parse_mapfile(text, "d", events::CpuId::parse("GenuineIntel-6-97-2"))) {
    found += row.path + " " + row.type + " " + row.core_pmu;
  }
  return found;
}

TEST(Mapfile, GivesTheSameRowsHoweverItWasSaved) {
  for (const auto* text :
       {"GenuineIntel-6-97,V1,/ADL/a.json,hybridcore,0x20,1,Atom",
        "sep=;\r\nMy CPUs;;;\r\nGenuineIntel-6-97;1,37;\\ADL\\a.json;HybridCore;0x20;;;;\r\n",
        R"("GenuineIntel-6-97","V1, new","ADL/a.json","hybridcore","32","1","Atom")",
        "“GenuineIntel–6–97”,V1,\u00A0/ADL/a.json\u00A0,hybridcore,0x20",
        "family_model\tFile name\tEvent type\tcore role name\nGenuineIntel-6-97\tADL/a.json\thybridcore\tatom",
        "GenuineIntel-6-97,V1,/ADL/a.json,hybridcore,0x20\nGenuineIntel-6-97,V1,/ADL/a.json,hybridcore,0x20"}) {
    EXPECT_EQ(alder_lake_rows(text), "d/ADL/a.json hybridcore cpu_atom") << text;
  }
}

TEST(Mapfile, NamesTheRowAtFault) {
  std::string many;
  for (int file = 0; file <= 64; ++file) many += fmt::format("GenuineIntel-6-97,V1,/{}.json,core\n", file);
  const std::pair<std::string, std::string_view> cases[] = {
      {"\nGenuineIntel-6-97,/a.json,core", "line 2: it has no Filename or no EventType"},
      {"GenuineIntel-6-97,V1,/a.json,hybridcore", "line 1: it is for a hybrid CPU"},
      {"GenuineIntel-6-97 V1 /a.json core", "no line has the columns"},
      {many, "limit of 64 files"}};
  for (const auto& mistake : cases)
    EXPECT_TRUE(contains(error_of([&] { alder_lake_rows(mistake.first); }), mistake.second));
}

TEST(Mapfile, SaysSoWhenItHasNoEventsForTheCpu) {
  const TempDir folder;
  for (const auto& [row, cause] : {std::pair{"GenuineIntel-6-8F,V1,/a.json,core", "has no row"},
                                   {"GenuineIntel-6-55,V1,/a.json,cores", "unknown EventType 'cores'"}}) {
    folder.write("mapfile.csv", row);
    const NamedMachine cpu{skylake_x, folder.path()};
    EXPECT_EQ(cpu.attr("BR_MISP_RETIRED.ALL_BRANCHES").config, 0xc5U);
    EXPECT_TRUE(cpu.resolver.ledger().has("event-path-unused")) << row;
    EXPECT_TRUE(contains(error_of([&] { (void)cpu.resolver.resolve("MY.EVENT"); }), cause)) << row;
  }
}

TEST(Mapfile, NamesAnEventTypeThatItDoesNotKnow) {
  const TempDir folder;
  folder.write("a.json", R"([{"EventName": "MY.EVENT", "EventCode": "0xAB"}])");
  for (const auto& [type, is_known] : {std::pair{"Offcore", true}, {"core.", false}}) {
    folder.write("mapfile.csv",
                 fmt::format("GenuineIntel-6-55,V1,/a.json,core\nGenuineIntel-6-55,V1,/b.json,{}", type));
    const NamedMachine cpu{skylake_x, folder.path()};
    EXPECT_EQ(cpu.attr("MY.EVENT").config, 0xabU);
    EXPECT_EQ(cpu.resolver.ledger().has("event-type-unknown"), !is_known) << type;
  }
}

TEST(EventList, KeepsItsLimits) {
  const NamedMachine cpu{skylake_x};
  std::string list = "cs";
  for (int event = 1; event < 65'536; ++event) list += ",cs";
  EXPECT_EQ(cpu.resolver.resolve_list(list).size(), 65'536U);
  EXPECT_TRUE(contains(error_of([&] { (void)cpu.resolver.resolve_list(list + ",cs"); }), "limit of 65,536 events"));
  EXPECT_TRUE(contains(error_of([&] { (void)cpu.resolver.resolve_list("cs" + std::string(1 << 20, ' ')); }), "1 MiB"));
}

}  // namespace
}  // namespace hodo::test
