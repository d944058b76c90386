#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/unique_fd.hpp"
#include "events/cpu_id.hpp"
#include "events/pmu.hpp"
#include "events/topology.hpp"

namespace hodo::events {

/// Where to learn about a machine. A test describes any machine by building a sysfs tree.
struct MachineDescription {
  std::string sysfs_root = "/sys";  ///< Empty: no kernel to ask, so the CPU's usual PMUs are assumed.
  std::string tracefs_root{};       ///< Empty: kernel/tracing or kernel/debug/tracing in sysfs.
  std::optional<CpuId> cpu{};       ///< Unset: the CPU that runs this code.
  std::string event_path{};         ///< Folders with a mapfile.csv, separated by colons.
  std::string installed_tables{};   ///< Holds such a folder for each CPU, for when `event_path` is empty.

  bool operator==(const MachineDescription&) const = default;
};

/// A machine's CPU, topology and PMUs. Nothing is read until asked for, and then only once, so
/// making one is free. For that reason a Machine must not be shared between threads.
class Machine {
 public:
  explicit Machine(MachineDescription description) : description_{std::move(description)} {}
  Machine(Machine&&) = default;
  Machine& operator=(Machine&&) = default;

  /// This machine. An empty `event_path` means $HODO_EVENT_PATH. $HODO_SYSFS and $HODO_CPUID
  /// replace /sys and the CPU id.
  static Machine host(std::string event_path = {});
  /// A machine of which only the CPU is known: events can be listed and encoded, not opened.
  static Machine named(CpuId cpu, std::string event_path = {});

  [[nodiscard]] const MachineDescription& description() const { return description_; }
  [[nodiscard]] bool is_only_named() const { return description_.sysfs_root.empty(); }

  [[nodiscard]] const CpuId& cpu_id() const;
  /// The event path that was given, or else the folder of the tables installed for this CPU; empty with neither.
  [[nodiscard]] std::string event_path() const;
  /// Where `hodo tables` keeps this CPU's tables; empty if the user has no data folder.
  [[nodiscard]] std::string installed_tables() const;
  [[nodiscard]] const Topology& topology() const;
  /// The nominal (time-stamp counter) frequency, where it can be learnt.
  [[nodiscard]] std::optional<double> nominal_hz() const;
  /// Empty when tracefs cannot be read. Where it is not mounted, a privileged process gets a private
  /// mount that no other process sees and that lasts as long as the machine.
  [[nodiscard]] const std::string& tracefs_root() const;
  [[nodiscard]] bool holds_tracefs() const { return static_cast<bool>(private_tracefs_); }

  /// Null when absent. Pointers to PMUs stay valid as long as the machine.
  [[nodiscard]] const Pmu* pmu(std::string_view name) const;
  [[nodiscard]] const std::vector<std::string>& pmu_names() const;
  /// The PMUs that `name` stands for: "imc", "uncore_imc" and "uncore_imc_*" give every channel.
  [[nodiscard]] std::vector<const Pmu*> pmus_matching(std::string_view name) const;
  /// None without hardware counters, one on most machines, one for each core type on hybrids.
  [[nodiscard]] const std::vector<const Pmu*>& core_pmus() const;
  [[nodiscard]] bool is_hybrid() const { return core_pmus().size() > 1; }
  /// Whether the fastest cores have Intel's slots counter and top-down register, which hypervisors hide.
  [[nodiscard]] bool has_topdown_register() const;

 private:
  [[nodiscard]] std::string devices_directory() const;
  [[nodiscard]] std::string find_tracefs() const;

  MachineDescription description_;
  mutable std::optional<CpuId> cpu_id_;
  mutable std::optional<Topology> topology_;
  mutable std::optional<std::string> tracefs_root_;
  mutable UniqueFd private_tracefs_;
  mutable std::optional<std::vector<std::string>> pmu_names_;
  mutable std::map<std::string, std::optional<Pmu>, std::less<>> pmus_;
  mutable std::optional<std::vector<const Pmu*>> core_pmus_;
};

}  // namespace hodo::events
