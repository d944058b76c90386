#include "events/machine.hpp"

#include <fmt/core.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/core/clock.hpp"
#include "base/core/environment.hpp"
#include "base/io/files.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "events/assumed_pmu.hpp"
#include "events/cpu_models.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

std::string event_path_or_default(std::string given) {
  return given.empty() ? std::string{environment_value("HODO_EVENT_PATH")} : std::move(given);
}

std::string users_tables_folder() {
  if (const auto data = environment_value("XDG_DATA_HOME"); !data.empty()) return fmt::format("{}/hodo/tables", data);
  const auto home = environment_value("HOME");
  return home.empty() ? "" : fmt::format("{}/.local/share/hodo/tables", home);
}

/// CPUID states the rate only on recent Intel CPUs, and the kernel does not export it.
std::optional<double> time_stamp_counter_hz() {
#if defined(__x86_64__)
  static const TickRate rate = measure_tick_rate(CLOCK_MONOTONIC_RAW);
  if (rate.ticks != 0) return static_cast<double>(rate.ticks) * 1e9 / static_cast<double>(rate.ns);
#endif
  return std::nullopt;
}

/// A mount that is attached nowhere, so the machine is left as it was. Needs CAP_SYS_ADMIN.
UniqueFd mount_tracefs_privately() {
  const UniqueFd context{static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC))};
  if (!context || ::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return UniqueFd{static_cast<int>(::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0))};
}

/// Whether `name` is `unit` followed by an instance number, as "uncore_imc_3" is for "uncore_imc".
bool is_instance_of(std::string_view unit, std::string_view name) {
  if (!name.starts_with(unit) || name.size() < unit.size() + 2 || name[unit.size()] != '_') return false;
  return name.find_first_not_of("0123456789", unit.size() + 1) == std::string_view::npos;
}

}  // namespace

Machine Machine::host(std::string event_path) {
  MachineDescription description{.event_path = event_path_or_default(std::move(event_path)),
                                 .installed_tables = users_tables_folder()};
  if (const auto root = environment_value("HODO_SYSFS"); !root.empty()) description.sysfs_root = root;
  if (const auto id = environment_value("HODO_CPUID"); !id.empty()) description.cpu = CpuId::parse(id);
  return Machine{std::move(description)};
}

Machine Machine::named(CpuId cpu, std::string event_path) {
  return Machine{{.sysfs_root = "",
                  .cpu = std::move(cpu),
                  .event_path = event_path_or_default(std::move(event_path)),
                  .installed_tables = users_tables_folder()}};
}

const CpuId& Machine::cpu_id() const {
  if (description_.cpu) return *description_.cpu;
  if (!cpu_id_) {
    const auto midr = read_attribute(description_.sysfs_root + "/devices/system/cpu/cpu0/regs/identification/midr_el1");
    cpu_id_ = midr ? CpuId::parse(*midr) : CpuId::from_instruction();
  }
  return *cpu_id_;
}

std::string Machine::installed_tables() const {
  return description_.installed_tables.empty() ? "" : description_.installed_tables + "/" + cpu_id().text();
}

std::string Machine::event_path() const {
  if (!description_.event_path.empty()) return description_.event_path;
  const auto folder = installed_tables();
  return !folder.empty() && is_folder(folder) ? folder : "";
}

bool Machine::has_topdown_register() const {
  if (core_pmus().empty() || !core_pmus().front()->alias("slots")) return false;
  // Older kernels name its events in a guest too. A hybrid CPU states only the counters that all its cores have.
  return description_.cpu || is_hybrid() || fixed_counter_count().value_or(4) >= 4;
}

const Topology& Machine::topology() const {
  if (!topology_) topology_ = is_only_named() ? Topology{} : Topology::read(description_.sysfs_root);
  return *topology_;
}

std::optional<double> Machine::nominal_hz() const {
  if (is_only_named()) return std::nullopt;
  const auto stated = read_attribute(description_.sysfs_root + "/devices/system/cpu/cpu0/tsc_freq_khz");
  if (const auto khz = parse_double(stated.value_or(""))) return *khz * 1e3;
  return description_.cpu ? std::nullopt : time_stamp_counter_hz();
}

const std::string& Machine::tracefs_root() const {
  if (!tracefs_root_) tracefs_root_ = find_tracefs();
  return *tracefs_root_;
}

std::string Machine::find_tracefs() const {
  if (!description_.tracefs_root.empty() || is_only_named()) return description_.tracefs_root;
  for (const char* mount : {"/kernel/tracing", "/kernel/debug/tracing"}) {
    if (auto root = description_.sysfs_root + mount; is_readable(root + "/events")) return root;
  }
  if (description_.sysfs_root == "/sys") private_tracefs_ = mount_tracefs_privately();
  return private_tracefs_ ? fmt::format("/proc/self/fd/{}", private_tracefs_.get()) : "";
}

std::string Machine::devices_directory() const { return description_.sysfs_root + "/bus/event_source/devices"; }

const Pmu* Machine::pmu(std::string_view name) const {
  if (!is_entry_name(name)) return nullptr;
  auto found = pmus_.find(name);
  if (found == pmus_.end()) {
    auto read =
        is_only_named() ? assumed_pmu(cpu_id(), name) : Pmu::read(fmt::format("{}/{}", devices_directory(), name));
    found = pmus_.emplace(name, std::move(read)).first;
  }
  return found->second ? &*found->second : nullptr;
}

const std::vector<std::string>& Machine::pmu_names() const {
  if (pmu_names_) return *pmu_names_;
  if (!is_only_named()) return pmu_names_.emplace(list_folder(devices_directory()));
  auto& names = pmu_names_.emplace();
  for (const auto& core : core_models(cpu_id())) names.emplace_back(core.pmu);
  names.insert(names.end(), {"msr", "power", "power_core"});
  std::erase_if(names, [this](const std::string& name) { return pmu(name) == nullptr; });
  return names;
}

std::vector<const Pmu*> Machine::pmus_matching(std::string_view name) const {
  const auto lower = to_lower(name);
  if (lower == "cpu") return core_pmus();
  if (!has_wildcard(name)) {
    if (const Pmu* exact = pmu(name)) return {exact};
  }
  const auto prefixed = "uncore_" + lower;
  std::vector<const Pmu*> matches;
  for (const auto& candidate : pmu_names()) {
    if (matches_wildcard(lower, candidate) || matches_wildcard(prefixed, candidate) ||
        is_instance_of(lower, candidate) || is_instance_of(prefixed, candidate)) {
      if (const Pmu* match = pmu(candidate)) matches.push_back(match);
    }
  }
  if (matches.empty() && is_only_named() && is_well_known_pmu(lower) && !has_wildcard(lower)) {
    if (const Pmu* unit = pmu(prefixed)) matches.push_back(unit);
  }
  std::stable_sort(matches.begin(), matches.end(), [](auto* a, auto* b) { return a->name.size() < b->name.size(); });
  return matches;
}

const std::vector<const Pmu*>& Machine::core_pmus() const {
  if (core_pmus_) return *core_pmus_;
  auto& cores = core_pmus_.emplace();
  // The usual x86 machine is settled without visiting its dozens of uncore PMUs.
  if (const Pmu* only = is_only_named() ? nullptr : pmu("cpu")) return cores = {only};
  for (const auto& name : pmu_names()) {
    if (!is_only_named() && !is_readable(fmt::format("{}/{}/cpus", devices_directory(), name))) continue;
    if (const Pmu* candidate = pmu(name); candidate != nullptr && candidate->is_core) cores.push_back(candidate);
  }
  if (is_only_named()) return cores;
  // A core type whose CPUs are all offline or disabled refuses every event.
  std::erase_if(cores, [](const Pmu* core) { return core->cpus.empty(); });
  std::sort(cores.begin(), cores.end(), [](auto* a, auto* b) { return a->cpus < b->cpus; });
  return cores;
}

}  // namespace hodo::events
