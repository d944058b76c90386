#include "metrics/machine_constants.hpp"

#include <fmt/core.h>

#include <set>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "events/tables.hpp"
#include "metrics/group.hpp"

namespace hodo::metrics {
namespace {

using events::Resolver;
using MaybeNumber = std::optional<double>;

const events::Topology& topology_of(const Resolver& resolver) { return resolver.machine().topology(); }
MaybeNumber if_positive(std::size_t count) {
  return count > 0 ? MaybeNumber{static_cast<double>(count)} : std::nullopt;
}

struct Constant {
  std::string_view names;  ///< Ours or LIKWID's, then Intel's and perf's.
  std::string_view meaning;
  MaybeNumber (*value)(const Resolver&);
};

constexpr Constant machine_constants[] = {
    {"true", "", [](const Resolver&) -> MaybeNumber { return 1; }},
    {"false", "", [](const Resolver&) -> MaybeNumber { return 0; }},
    {"nominal_hz,SYSTEM_TSC_FREQ", "the nominal clock rate",
     [](const Resolver& r) { return r.machine().nominal_hz(); }},
    {"inverseClock", "the nominal clock rate",
     [](const Resolver& r) -> MaybeNumber {
       const auto hz = r.machine().nominal_hz();
       return hz && *hz > 0 ? MaybeNumber{1 / *hz} : std::nullopt;
     }},
    {"num_sockets,SOCKET_COUNT,num_packages", "",
     [](const Resolver& r) -> MaybeNumber { return topology_of(r).sockets; }},
    {"num_numadomains", "", [](const Resolver& r) -> MaybeNumber { return topology_of(r).numa_nodes; }},
    {"num_cores", "", [](const Resolver& r) -> MaybeNumber { return topology_of(r).cores; }},
    {"num_cpus,num_cpus_online,system.sockets[0].cpus.count * system.socket_count", "the number of CPUs",
     [](const Resolver& r) { return if_positive(topology_of(r).cpus.size()); }},
    {"cores_per_socket", "",
     [](const Resolver& r) -> MaybeNumber { return 1.0 * topology_of(r).cores / topology_of(r).sockets; }},
    {"threads_per_core", "", [](const Resolver& r) -> MaybeNumber { return topology_of(r).threads_per_core; }},
    {"smt_on,HYPERTHREADING_ON", "",
     [](const Resolver& r) -> MaybeNumber { return topology_of(r).threads_per_core > 1; }},
    {"chas_per_socket", "the number of cache slices",
     [](const Resolver& r) { return if_positive(r.machine().pmus_matching("uncore_cha").size()); }},
    {"num_dies", "",
     [](const Resolver& r) -> MaybeNumber {
       std::set<std::pair<int, int>> dies;
       for (const auto& cpu : topology_of(r).cpus) dies.emplace(cpu.socket, cpu.die);
       return std::max<std::size_t>(dies.size(), 1);
     }},
    // The formulas for single threads hold for whole cores too.
    {"core_wide", "", [](const Resolver&) -> MaybeNumber { return 0; }},
    {"has_pmem", "",
     [](const Resolver& r) -> MaybeNumber {
       return is_folder(r.machine().description().sysfs_root + "/bus/nd/devices/nmem0");
     }},
    {"pipeline_slots", "the width of the pipeline",
     [](const Resolver& r) {
       const auto& pmus = r.machine().core_pmus();
       const auto stated =
           pmus.empty() ? std::nullopt : parse_unsigned(pmus.front()->attribute("caps/slots").value_or(""));
       const auto known = static_cast<std::size_t>(r.tables().cores().front().pipeline_slots);
       return if_positive(known != 0 ? known : stated.value_or(0));
     }},
};

struct MeasuredName {
  std::string_view name;
  std::string_view formula;
};

constexpr MeasuredName measured_names[] = {{"time", "time"},
                                           {"calls", "calls"},
                                           {"items", "items"},
                                           {"duration_time", "time"},
                                           {"DURATIONTIMEINSECONDS", "time"},
                                           {"DURATIONTIMEINMILLISECONDS", "time * 1000"}};

template <class Row>
const Row* row_named(std::span<const Row> rows, std::string_view Row::* names, std::string_view name) {
  if (name.starts_with('#')) name.remove_prefix(1);
  for (const auto& row : rows) {
    for (const auto known : split(row.*names, ",")) {
      if (equal_ignoring_case(known, name)) return &row;
    }
  }
  return nullptr;
}

const Constant* find_constant(std::string_view name) {
  return row_named<Constant>(machine_constants, &Constant::names, name);
}
const MeasuredName* find_measured_name(std::string_view name) {
  return row_named<MeasuredName>(measured_names, &MeasuredName::name, name);
}

}  // namespace

bool is_constant(std::string_view name) {
  return find_constant(name) != nullptr || find_measured_name(name) != nullptr;
}

std::optional<Formula> bind_constant(std::string_view name, const events::Resolver& resolver,
                                     std::string_view core_pmu) {
  // Without its '#', "slots" is Intel's event.
  if (name == "#slots") name = "pipeline_slots";
  for (const auto& core : resolver.tables().cores()) {
    if (core.pmu == core_pmu && equal_ignoring_case(name, "pipeline_slots"))
      return Formula::number(core.pipeline_slots);
  }
  if (const auto* measured = find_measured_name(name)) return Formula::parse(measured->formula);
  const auto* constant = find_constant(name);
  if (constant == nullptr) return std::nullopt;
  const auto value = constant->value(resolver);
  return value ? Formula::number(*value) : Formula::variable(fmt::format("#{}", constant->meaning));
}

}  // namespace hodo::metrics
