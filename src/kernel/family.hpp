// A launched command with all that it starts.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "base/io/procfs.hpp"
#include "base/ledger.hpp"
#include "kernel/child.hpp"

namespace hodo::kernel {

/// What the kernel charges to processes, whether or not counters follow them.
struct Usage {
  CpuTime time;
  std::uint64_t minor_faults = 0;  ///< Faults leave out the processes that still run.
  std::uint64_t major_faults = 0;
  std::uint64_t context_switches = 0;  ///< Of a process that still runs, only those of its living threads.
  std::uint64_t tasks_started = 0;     ///< On the whole machine, as nothing cheap counts those of one family.
  std::uint64_t fork_ns = 0;           ///< What forking the command cost us, which shows how slow this machine is.
  bool is_final = false;               ///< All the processes have ended.
  bool is_of_one_program = false;      ///< The command is known to have started no other.

  Usage& operator+=(const Usage& other);
  void divide(std::uint64_t runs);
};

/// While it lives, the command's orphans become children of this process, so that none can get out of sight. If this
/// process has children already, their orphans could not be told from the command's, and none are adopted.
class Family {
 public:
  /// As Child::hold.
  Family(const std::vector<std::string>& command, const ChildOptions& options);
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family();

  [[nodiscard]] Child& command() { return command_; }

  /// Call it at each SIGCHLD, unless a Tracer is at work: that collects them too.
  void collect_orphans();
  /// Whether the command and all that it started have ended. It collects the command's status.
  [[nodiscard]] bool has_ended();
  /// The processes that have not ended, the command too. Cheap where there are none.
  [[nodiscard]] std::vector<ProcessFacts> running();
  /// The same, without those that end within a moment, as the last command of a pipeline does.
  [[nodiscard]] std::vector<ProcessFacts> survivors();
  /// So far. The command's part is exact once its status has been collected.
  [[nodiscard]] Usage usage();

  /// Sends SIGTERM to all but the daemons, which have left both their parents and our session. Then it calls `wait`,
  /// which should take some milliseconds, until they have ended. Those that remain after `patience`, or once `wait`
  /// gives false, are killed; it returns whether there were any.
  bool terminate(std::chrono::nanoseconds patience, const std::function<bool()>& wait);

 private:
  [[nodiscard]] std::vector<ProcessFacts> members(bool with_daemons);
  void signal_all_but_daemons(int number);

  bool adopts_;
  Usage usage_before_;
  std::uint64_t fork_ns_;
  Child command_;
};

/// Names those of a command's processes that outlived the measurement, if any did.
void warn_of_survivors(std::span<const ProcessFacts> survivors, Ledger& ledger);

/// Counters follow only the children that start after they are opened. Adds the others to `processes` if `take_them`,
/// and otherwise names them in the ledger. Returns how many it added.
std::size_t settle_earlier_children(std::vector<pid_t>& processes, bool take_them, Ledger& ledger);

/// The CPU time of processes that we have attached to, and of the children that they start. /proc forgets a process at
/// its end, so `look` must be called now and then. The result is too low if anything.
class AttachedTime {
 public:
  AttachedTime() = default;
  /// Context switches take a file for each thread to read.
  AttachedTime(std::span<const pid_t> processes, bool with_switches);

  /// The time, and perhaps the context switches, since it was made.
  Usage look();

 private:
  struct Watched {
    bool with_children = false;  ///< It had none at the start, so counters follow all that it has.
    CpuTime at_start;
    CpuTime latest;
    std::uint64_t switches_at_start = 0;
    std::uint64_t most_switches = 0;
    std::uint64_t switches_due_ns = 0;  ///< The time used at which they are read again.
    std::vector<Pid> children;          ///< At the last look, in order. Only without `with_children`.
  };

  void watch_later_children(Pid pid, Watched& parent);

  std::uint64_t start_ns_ = 0;  ///< Since boot.
  bool with_switches_ = false;
  std::map<Pid, Watched> watched_;
  Usage of_ended_;
};

}  // namespace hodo::kernel
