// Our groups against the tables and formulas in Linux's source, which scripts/test-simulated names in $linux_source.

#include "base/core/environment.hpp"
#include "events/cpu_models.hpp"
#include "events/tables.hpp"
#include "metrics/group_encodings.hpp"

namespace hodo::test {
namespace {

std::string linux_source() { return std::string{environment_value("linux_source")}; }

TEST(PerfsTables, ChangeNoEncodingOfAnyGroupOnAnyCpu) {
  ASSERT_NE(linux_source(), "");
  for (const auto& cpu : events::known_cpus()) expect_same_groups_with_tables(cpu.text(), linux_source());
}

TEST(PerfsTables, HaveEventsAndMetricsThatAllParse) {
  std::size_t metrics = 0;
  for (const auto* id : {"GenuineIntel-6-55-4", "GenuineIntel-6-AA", "GenuineIntel-6-AF", "AuthenticAMD-23-1",
                         "AuthenticAMD-25-11", "AuthenticAMD-26-2", "0x410fd0c0", "0x410fd4f0", "0xc00fac30"}) {
    const NamedMachine cpu{id, linux_source()};
    const auto events = cpu.resolver.tables().all([](auto&, auto&) { return true; });
    EXPECT_GT(std::ranges::count(events, "pmu-events", &events::TableEvent::source), 100) << id;
    for (const auto& file : metrics::intel_metric_files(cpu.resolver)) metrics += file.all.metrics.size();
    EXPECT_TRUE(cpu.resolver.ledger().empty()) << id;
  }
  EXPECT_GT(metrics, 700U);
}

/// The same count for the same encoding, whatever its name, and true to how the hardware's counts are related.
double made_up_count(const events::Encoding& encoding, const events::CpuId& cpu, bool has_smt) {
  std::uint64_t code = encoding.attr.config;
  const std::uint64_t cycles = cpu.is_arm() ? 0x11 : cpu.is_amd() ? 0x76 : 0x3c;
  if (encoding.attr.type == PERF_TYPE_HARDWARE)
    code = static_cast<std::uint32_t>(code) == PERF_COUNT_HW_CPU_CYCLES ? cycles : 0xc0;
  const auto any = [](std::uint64_t of) { return 20'000 + static_cast<double>(of * 2'654'435'761 % 30'011); };
  if (code == cycles) return 1e6;
  if (cpu.is_arm()) return code == 0x3f ? 3.5e6 : code == 0x3e ? 2e6 : code == 0x3d ? 1.5e6 : any(code);
  if (cpu.is_amd()) return any(code);
  constexpr std::array shares{0.3, 0.15, 0.2, 0.35, 0.1, 0.05, 0.12, 0.22};
  if (encoding.counters.topdown == events::TopdownRole::slots) return 5e6;
  if (encoding.counters.topdown == events::TopdownRole::metric) return 5e6 * shares.at(code >> 8 & 7);
  if (code == 0x23c) return any(0x13c) * (has_smt ? 0.4 : 1);  // The time alone on the core.
  constexpr std::uint64_t either_thread = 1 << 21;
  return (code & either_thread) != 0 ? 2 * any(code & ~either_thread) : any(code);
}

std::optional<double> made_up_value(const metrics::Group& group, const metrics::Metric& metric,
                                    const events::Machine& machine) {
  return metric
      .evaluate(
          [&](std::string_view name) -> std::optional<double> {
            const auto& event = *std::ranges::find(group.events, name, &events::EncodedEvent::name);
            if (event.encodings.empty()) return std::nullopt;
            return made_up_count(event.encodings[0], machine.cpu_id(), machine.topology().threads_per_core > 1);
          },
          1)
      .value;
}

/// Returns how many of the group's metrics perf has too.
std::size_t expect_perfs_values(std::string_view name, const events::Resolver& resolver) {
  const events::Machine& machine = resolver.machine();
  const std::map<std::string, std::string> amds{{"light_operations", "retiring_fastpath"},
                                                {"heavy_operations", "retiring_microcode"},
                                                {"branch_mispredicts", "bad_speculation_mispredicts"},
                                                {"machine_clears", "bad_speculation_pipeline_restarts"},
                                                {"fetch_latency", "frontend_bound_latency"},
                                                {"fetch_bandwidth", "frontend_bound_bandwidth"},
                                                {"memory_bound", "backend_bound_memory"},
                                                {"core_bound", "backend_bound_cpu"},
                                                {"other_thread", "smt_contention"}};
  const auto files = metrics::intel_metric_files(resolver);
  const auto ours = metrics::load_group(name, resolver);
  std::size_t compared = 0;
  for (const auto& metric : ours.metrics) {
    auto their_name = to_lower(metric.name.substr(0, metric.name.find(" (")));
    std::ranges::replace(their_name, ' ', '_');
    if (machine.cpu_id().is_amd() && amds.contains(their_name)) their_name = amds.at(their_name);
    for (const auto& file : files) {
      if (machine.is_hybrid() && !metric.name.ends_with(fmt::format("({})", file.all.core_pmu))) continue;
      auto chosen = file.select(machine.cpu_id().is_intel() ? "tma_" + their_name : their_name);
      if (chosen.metrics.size() != 1) continue;
      const auto theirs = metrics::resolve_group(chosen, resolver, false);
      EXPECT_NEAR(made_up_value(ours, metric, machine).value_or(-1e9),
                  made_up_value(theirs, theirs.metrics[0], machine).value_or(1e9), 1e-6)
          << machine.cpu_id().text() << " " << metric.name;
      ++compared;
    }
  }
  return compared;
}

TEST(PerfsFormulas, GiveTheSameTopdownShares) {
  const std::tuple<std::string_view, std::size_t, std::size_t> cpus[] = {
      {"GenuineIntel-6-4F", 4, 0}, {skylake_x, 4, 8},
      {"GenuineIntel-6-6A", 4, 7}, {sapphire_rapids, 4, 8},
      {alder_lake, 8, 12},         {"GenuineIntel-6-AA", 8, 12},
      {"GenuineIntel-6-AF", 4, 4}, {"AuthenticAMD-25-11", 5, 8},
      {"AuthenticAMD-26-2", 5, 0}, {"0x411fd401", 4, 0},
      {"0x410fd490", 4, 0},        {"0x410fd493", 4, 0},
      {"0x410fd4f0", 4, 0}};
  for (const auto& [id, level_one, level_two] : cpus) {
    const NamedMachine cpu{id, linux_source()};
    EXPECT_EQ(expect_perfs_values("topdown", cpu.resolver), level_one) << id;
    if (level_two == 0) continue;
    EXPECT_EQ(expect_perfs_values("topdown2", cpu.resolver), level_two) << id;
  }
}

TEST(PerfsFormulas, GiveTheSameSharesWithSmt) {
  for (const std::string_view id : {"GenuineIntel-6-4F", "GenuineIntel-6-55-4", "GenuineIntel-6-55-7"}) {
    DescribedMachine machine{id, linux_source()};
    EXPECT_EQ(expect_perfs_values("topdown", machine.intel_core().topology(1, 2, 2).resolver()), 4U) << id;
  }
}

}  // namespace
}  // namespace hodo::test
