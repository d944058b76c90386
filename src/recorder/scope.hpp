#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

#include "base/core/ids.hpp"

namespace hodo::recorder {

/// What to record. With none of these but `command`, it is the command; otherwise the command only sets the time.
struct Scope {
  std::vector<std::string> command;
  std::vector<pid_t> processes;
  std::vector<pid_t> threads;
  bool all_cpus = false;
  std::vector<int> cpus;
  bool follow_children = true;
  bool waits_for_children = false;      ///< Those of the command that outlive it.
  bool takes_earlier_children = false;  ///< Those that `processes` have when we attach.
  std::size_t added_children = 0;       ///< The last of `processes`, which the user did not name.
  std::string cgroup{};                 ///< On whole CPUs, only its tasks.

  [[nodiscard]] bool attaches() const { return !processes.empty() || !threads.empty(); }
  [[nodiscard]] bool is_system_wide() const { return !attaches() && (all_cpus || !cpus.empty()); }
  [[nodiscard]] bool launches() const { return !attaches() && !is_system_wide(); }

  /// "process 1234"
  [[nodiscard]] std::string description() const;
  /// The online CPUs to record on. Throws if one that is named is not online.
  [[nodiscard]] std::vector<int> list_cpus() const;
  /// The threads that -p and -t name, in rising order. Throws if one of those does not exist, unless `may_be_gone`.
  [[nodiscard]] std::vector<pid_t> list_threads(bool may_be_gone) const;
  /// The processes that are running already, and so never report their names and mappings.
  [[nodiscard]] std::set<Pid> list_processes() const;
};

}  // namespace hodo::recorder
