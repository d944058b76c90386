// What both PAPI and LIKWID tell a program about its machine.
#pragma once

#include <cstdint>
#include <string>

#include "events/cpu_id.hpp"
#include "events/machine_parts.hpp"

namespace hodo::compat {

struct Host {
  events::CpuId cpu;
  std::string name;
  std::string core_title;  ///< "Sapphire Rapids"; empty if unknown.
  events::Topology topology;
  events::MachineParts parts;
};
[[nodiscard]] const Host& host();

/// The CPU's steady timer, or where it has none, nanoseconds.
[[nodiscard]] std::uint64_t ticks();
[[nodiscard]] double ticks_per_ns();

/// A file of cpufreq's, such as "cpuinfo_max_freq"; the timer's rate where the kernel has no such driver.
[[nodiscard]] double cpu_hz(int cpu, const char* file);

/// 0 without a PMU.
[[nodiscard]] int general_counter_count();

}  // namespace hodo::compat
