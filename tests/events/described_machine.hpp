#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text/text.hpp"
#include "events/resolver.hpp"
#include "support/support.hpp"

namespace hodo::test {

inline constexpr std::string_view skylake_x = "GenuineIntel-6-55-4";
inline constexpr std::string_view sapphire_rapids = "GenuineIntel-6-8F-8";
inline constexpr std::string_view alder_lake = "GenuineIntel-6-97-2";
inline constexpr std::string_view zen_3 = "AuthenticAMD-25-1-1";

/// A sysfs tree, and a resolver for the machine that it describes. Build the tree before resolving.
class DescribedMachine {
 public:
  explicit DescribedMachine(std::string_view cpu, std::string event_path = {})
      : machine_{{.sysfs_root = root_.path(), .cpu = events::CpuId::parse(cpu), .event_path = std::move(event_path)}} {}

  /// `files` are words such as "format/event=config:0-7".
  DescribedMachine& pmu(std::string_view name, int type, std::string_view files) {
    const auto folder = fmt::format("bus/event_source/devices/{}/", name);
    root_.write(folder + "type", fmt::format("{}\n", type));
    for (const auto file : split(files, " ")) {
      const auto equals = file.find('=');
      root_.write(folder + std::string{file.substr(0, equals)}, fmt::format("{}\n", file.substr(equals + 1)));
    }
    return *this;
  }

  DescribedMachine& intel_core(std::string_view name = "cpu", int type = PERF_TYPE_RAW, std::string_view more = {}) {
    pmu(name, type,
        "format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 format/any=config:21 "
        "format/inv=config:23 format/cmask=config:24-31 format/offcore_rsp=config1:0-63 format/ldlat=config1:0-15");
    return pmu(name, type, more);
  }

  DescribedMachine& hybrid_cores() {
    return intel_core("cpu_core", 4, "cpus=0-3").intel_core("cpu_atom", 10, "cpus=4-7");
  }

  /// CPUs are numbered socket by socket, with the threads of a core side by side.
  DescribedMachine& topology(int sockets, int cores, int threads) {
    const int count = sockets * cores * threads;
    root_.write("devices/system/cpu/online", fmt::format("0-{}\n", count - 1));
    for (int cpu = 0; cpu < count; ++cpu) {
      const auto folder = fmt::format("devices/system/cpu/cpu{}/topology/", cpu);
      root_.write(folder + "core_id", std::to_string(cpu / threads % cores));
      root_.write(folder + "physical_package_id", std::to_string(cpu / threads / cores));
    }
    return *this;
  }

  DescribedMachine& file(std::string_view path, std::string_view content) {
    root_.write(path, content);
    return *this;
  }

  [[nodiscard]] const events::Machine& machine() const { return machine_; }
  [[nodiscard]] const events::Resolver& resolver() const { return resolver_; }
  [[nodiscard]] events::EncodedEvent event(std::string_view text) const { return resolver_.resolve(text); }
  [[nodiscard]] perf_event_attr attr(std::string_view text) const { return event(text).encodings.at(0).attr; }
  [[nodiscard]] std::string error(std::string_view list) const {
    return error_of([&] { return resolver_.resolve_list(list); });
  }

 private:
  TempDir root_;
  events::Machine machine_;
  events::Resolver resolver_{machine_, {"jitter"}};
};

/// A CPU that is only named, as by `hodo list --cpuid`.
struct NamedMachine {
  explicit NamedMachine(std::string_view cpu, std::string event_path = {})
      : machine{{.sysfs_root = "", .cpu = events::CpuId::parse(cpu), .event_path = std::move(event_path)}} {}

  [[nodiscard]] perf_event_attr attr(std::string_view text) const {
    return resolver.resolve(text).encodings.at(0).attr;
  }

  events::Machine machine;
  events::Resolver resolver{machine};
};

}  // namespace hodo::test
