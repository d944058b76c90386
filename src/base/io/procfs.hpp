// What /proc says of a running process or thread. One that has ended, or is hidden, says nothing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/core/clock.hpp"
#include "base/core/ids.hpp"

namespace hodo {

[[nodiscard]] std::vector<std::string> command_line_of(Pid pid);
[[nodiscard]] std::vector<std::string> own_command_line();

[[nodiscard]] std::optional<Pid> process_of(Tid thread);

/// The id by which a process knows itself, which in a container is not the one that we see.
[[nodiscard]] Pid innermost_pid(Pid pid);

/// A process's line in /proc/PID/stat. Its times are in steps of 10 ms.
struct ProcessFacts {
  Pid pid = no_pid;
  Pid parent = no_pid;
  int group = 0;
  int session = 0;
  int exit_signal = 0;
  bool is_running = false;  ///< Some thread of it has not ended.
  std::string name;
  std::uint64_t start_ns = 0;  ///< Since boot.
  CpuTime own;
  CpuTime of_ended_children;
  Cpu last_cpu = no_cpu;
  std::uint64_t own_minor_faults = 0;
};

[[nodiscard]] std::optional<ProcessFacts> process_facts(Pid pid, bool first_thread_only = false);
/// Of those of its threads that have not ended. It reads a file for each.
[[nodiscard]] std::uint64_t context_switches_of(Pid pid);
/// Those that its first thread has started.
[[nodiscard]] std::vector<Pid> children_of(Pid pid);
/// Empty if /proc is that of another PID namespace, whose numbers mean other processes here.
[[nodiscard]] std::vector<ProcessFacts> all_processes();
/// Those of `processes` that descend from any of `roots`, parents before their children.
[[nodiscard]] std::vector<ProcessFacts> descendants_among(std::span<const ProcessFacts> processes,
                                                          std::span<const Pid> roots);
/// "make (1200), cc1 (1203) and 4 more"
[[nodiscard]] std::string list_of(std::span<const ProcessFacts> processes);

/// A line of /proc/PID/maps.
struct ProcessMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint64_t inode = 0;
  std::array<char, 5> access{};  ///< "r-xp"
  std::string path;

  [[nodiscard]] bool is_code() const { return access[2] == 'x'; }
};
[[nodiscard]] std::vector<ProcessMapping> mappings_of(Pid pid);

/// The time of all CPUs since boot.
struct MachineTime {
  CpuTime used;                 ///< Idle time counts as the system's, as it does for a clock that follows a CPU.
  std::uint64_t stolen_ns = 0;  ///< For which a hypervisor ran something else.
  std::uint64_t tasks_started = 0;
};
[[nodiscard]] MachineTime machine_time();

/// The number after `key` in a text such as that of meminfo or status; 0 if it has none.
[[nodiscard]] std::uint64_t kibibytes_after(std::string_view text, std::string_view key);

/// Empty where the kernel gives none, as on Arm.
[[nodiscard]] std::string cpu_model_name();

/// How far this process's time namespace sets a clock ahead of the kernel's own, which samples carry. The sum wraps.
[[nodiscard]] std::uint64_t clock_offset_ns(clockid_t clock);

}  // namespace hodo
