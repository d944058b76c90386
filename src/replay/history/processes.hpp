#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>
#include <string>

#include "base/core/id_map.hpp"
#include "replay/history/vocabulary.hpp"

namespace hodo::replay {

enum class ProcessId : std::uint32_t {};
inline constexpr ProcessId unknown_process{};

/// One life of a process id.
struct Process {
  Pid pid = no_pid;
  ProcessId parent = unknown_process;
  Timestamp born{};
  std::string name = "[unknown]";  ///< Of its main thread, in the end.
  std::string command_line{};      ///< Empty unless it was recorded.

  /// The command line, or else the name.
  [[nodiscard]] const std::string& command() const { return command_line.empty() ? name : command_line; }
  /// The program and those of its arguments that look like files, without their folders: "cc1plus main.cpp main.s".
  /// For "sh -c", the start of the script.
  [[nodiscard]] std::string step() const;
};

/// Which process started which, and with what arguments.
class Processes {
 public:
  void fork(Pid pid, Pid parent, Timestamp time);
  void rename(Pid pid, std::string_view name);
  /// Takes a recorder's note: a process id, a time at which it ran, and its command line.
  void add_command_line(std::string_view note);

  [[nodiscard]] ProcessId at(Pid pid, Timestamp time) const;
  [[nodiscard]] const Process& operator[](ProcessId id) const { return all_[raw(id)]; }
  [[nodiscard]] bool has_command_lines() const { return has_command_lines_; }

 private:
  void add(Process process);

  std::deque<Process> all_{1};
  IdMap<Pid, absl::InlinedVector<ProcessId, 2>> lives_;  ///< The oldest first.
  bool has_command_lines_ = false;
};

}  // namespace hodo::replay
