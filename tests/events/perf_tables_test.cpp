#include <filesystem>

#include "events/cpu_pattern.hpp"
#include "events/described_machine.hpp"
#include "events/installation.hpp"

namespace hodo::test {
namespace {

using events::CpuId;

class PerfLayout : public ::testing::Test {
 protected:
  PerfLayout() {
    write("x86/mapfile.csv",
          "Family-model,Version,Filename,EventType\nAuthenticAMD-25-([245][[:xdigit:]]|[[:xdigit:]]),v1,old,core\n"
          "AuthenticAMD-25-[[:xdigit:]]+,v1,new,core\nGenuineIntel-6-(97|9A),v1,both,core\n");
    write("x86/old/a.json",
          R"([{"EventName": "mine.one", "EventCode": "0x00", "UMask": "0x01"}, {"MetricName": "m", "MetricExpr": "1"},
                                {"EventName": "mine.l3", "EventCode": "0x04", "UMask": "0xff", "Unit": "L3PMC", "ThreadMask": "0x3"}])");
    write("x86/old/metricgroups.json", R"({"Group": "Its description"})");
    write("x86/new/a.json", R"([{"EventName": "mine.one", "EventCode": "0x1c2"}])");
    write("x86/both/a.json", R"([{"EventName": "MINE.ONE", "EventCode": "0x11", "Unit": "cpu_core"},
                                 {"EventName": "MINE.ONE", "EventCode": "0x22", "Unit": "cpu_atom"}])");
    write("arm64/mapfile.csv", "# A comment\n0x00000000410fd490,v1,arm/core,core\n");
    write("arm64/common.json", R"([{"EventName": "SHARED_ONE", "EventCode": "0x4321"}])");
    write("arm64/arm/core/a.json", R"([{"ArchStdEvent": "shared_one", "PublicDescription": "Ours"}])");
  }

  void write(const std::string& name, std::string_view text) const {
    source_.write("tools/perf/pmu-events/arch/" + name, text);
  }
  [[nodiscard]] std::uint64_t config(std::string_view cpu, std::string_view event) const {
    return NamedMachine{cpu, source_.path()}.attr(event).config;
  }

  TempDir source_;
};

TEST_F(PerfLayout, GivesEachCpuTheEventsOfItsFirstRow) {
  EXPECT_EQ(config(zen_3, "mine.one"), 0x100U);
  EXPECT_EQ(config(zen_3, "mine.l3"), 0x30000000000ff04U);
  EXPECT_EQ(config("AuthenticAMD-25-11-1", "mine.one"), 0x1000000c2U);
  EXPECT_EQ(config(alder_lake, "cpu_atom/mine.one/"), 0x22U);
  EXPECT_EQ(config("0x410fd493", "SHARED_ONE"), 0x4321U);
}

TEST_F(PerfLayout, NamesTheFileAtFault) {
  write("arm64/arm/core/b.json", R"([{"ArchStdEvent": "absent"}])");
  EXPECT_TRUE(contains(error_of([&] { return config("0x410fd493", "SHARED_ONE"); }), "b.json"));
  write("x86/old/b.json", R"([{"EventName": "bad", "EventCode": "many"}])");
  EXPECT_TRUE(contains(error_of([&] { return config(zen_3, "mine.one"); }), "b.json"));
}

TEST_F(PerfLayout, InstalledTablesAreFoundWithNoPathAndSurviveAFaultySource) {
  const TempDir data;
  const auto machine = [&](std::string_view cpu) {
    return events::Machine{{.sysfs_root = "", .cpu = CpuId::parse(cpu), .installed_tables = data.path()}};
  };
  EXPECT_EQ(events::install_tables(machine("0x410fd493"), source_.path()).events, 1U);
  EXPECT_EQ(events::install_tables(machine(zen_3), source_.path()).events, 2U);
  write("x86/old/a.json", "[{");
  EXPECT_TRUE(contains(error_of([&] { events::install_tables(machine(zen_3), source_.path()); }), "a.json"));
  EXPECT_TRUE(
      contains(error_of([&] { events::install_tables(machine(skylake_x), source_.path()); }), "no events for it"));
  std::filesystem::remove_all(source_ / "tools");
  for (const auto& [cpu, name, code] : {std::tuple{zen_3, "mine.one", 0x100U}, {"0x410fd493", "SHARED_ONE", 0x4321U}}) {
    const auto installed = machine(cpu);
    EXPECT_EQ(events::Resolver{installed}.resolve(name).encodings.at(0).attr.config, code);
  }
}

TEST(CpuPattern, TakesAlternativesClassesAndRevisions) {
  const std::tuple<std::string_view, std::string_view, bool> cases[] = {
      {"GenuineIntel-6-(3D|47)", "GenuineIntel-6-47-1", true},
      {"GenuineIntel-6-(3D|47)", "GenuineIntel-6-4F-1", false},
      {"GenuineIntel-6-55-[01234]", "GenuineIntel-6-55-7", false},
      {"AuthenticAMD-23-([12][0-9A-F]|[0-9A-F])", "AuthenticAMD-23-31-0", false},
      {"AuthenticAMD-23-[[:xdigit:]]+", "AuthenticAMD-23-A0-0", true},
      {"GenuineIntel-6-(55", "GenuineIntel-6-55-4", false},
      {"0x410fd493", "0x410fd490", false},
      {"0x410fd490", "0x411fd491", true}};
  for (const auto& [key, cpu, expected] : cases)
    EXPECT_EQ(events::matches_cpu(key, CpuId::parse(cpu)), expected) << key << " " << cpu;
}

TEST(Sysfs, AValueEndsAtItsPadding) {
  using namespace std::string_view_literals;
  DescribedMachine machine{alder_lake};
  machine.hybrid_cores().file("bus/event_source/devices/cpu_atom/events/topdown-retiring",
                              "event=0xc2,umask=0x0\0\0\0"sv);
  EXPECT_EQ(machine.attr("topdown-retiring").config, 0xc2U);
}

TEST(Arm, BranchesAreThoseRetiredWhateverTheKernelWouldChoose) {
  DescribedMachine machine{"0x411fd401"};
  machine.pmu("armv8_pmuv3_0", 8, "cpus=0-3 format/event=config:0-15 events/br_retired=event=0x21");
  EXPECT_EQ(std::tuple(machine.attr("branches:u").type, machine.attr("branches:u").config), std::tuple(8U, 0x21U));
}

}  // namespace
}  // namespace hodo::test
