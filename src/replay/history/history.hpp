#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <deque>
#include <mutex>
#include <optional>

#include "base/core/hash_map.hpp"
#include "base/core/id_map.hpp"
#include "base/core/lazy.hpp"
#include "perfdata/recording.hpp"
#include "replay/history/call_log.hpp"
#include "replay/history/layouts.hpp"
#include "replay/history/modules.hpp"
#include "replay/history/processes.hpp"

namespace hodo::replay {

/// A thread during a stretch of time in which neither its name nor its mappings changed.
struct ThreadState {
  Pid pid = no_pid;
  Tid tid = no_tid;
  Moment from = perfdata::end_of_time;
  Moment until;
  const Comm* comm = nullptr;
  const Comm* comm_then = nullptr;
  SpaceId space{};
  SpaceId kernel_space{};

  [[nodiscard]] bool holds_for(Pid other_pid, Tid other_tid, Moment moment) const {
    return tid == other_tid && pid == other_pid && from <= moment && moment < until;
  }
};

/// Every thread's name and every process's mappings at every moment of a recording. Any thread may ask.
class History {
 public:
  /// The symbol and its address that the kernel's mapping names, which tell where the kernel was loaded.
  struct KernelReference {
    std::string symbol;
    RuntimeAddress address{};
  };

  explicit History(const perfdata::Recording& recording, unsigned threads = 1);
  /// An empty history, for `apply` to extend while no other thread asks.
  explicit History(const perfdata::Header& header);
  [[nodiscard]] static bool is_changed_by(const perfdata::RecordView& record) {
    const std::uint32_t type = record.header.type;
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_KSYMBOL;
  }
  /// Moments must not go back.
  void apply(const perfdata::RecordView& record, Moment moment);

  /// With `no_pid`, the thread's own process is used.
  [[nodiscard]] ThreadState thread_at(Pid pid, Tid tid, Moment moment) const;
  [[nodiscard]] const Mapping* find(SpaceId space, RuntimeAddress address) const {
    return layouts_.spaces().find(space, address);
  }
  /// Modules and programs come before the kernel itself, whose recorded range often covers theirs.
  [[nodiscard]] const Mapping* find_in_kernel(SpaceId kernel_space, RuntimeAddress address) const;

  /// Read when it is first asked for. Empty without a recording.
  [[nodiscard]] const CallLog& calls() const;
  [[nodiscard]] const Modules& modules() const { return modules_; }
  [[nodiscard]] const Processes& processes() const { return processes_; }
  [[nodiscard]] const KernelReference& kernel_reference() const { return kernel_reference_; }
  /// Null if the recording does not map the kernel.
  [[nodiscard]] const Mapping* kernel_mapping() const { return kernel_.module != nullptr ? &kernel_ : nullptr; }
  /// The jitdump file that a process announced, or nothing.
  [[nodiscard]] std::string jitdump_of(Pid pid) const;

  [[nodiscard]] const Comm& comm(CommId id) const;
  const Comm* intern(std::string_view name) const;

 private:
  struct Naming {
    Moment from;
    Pid pid = no_pid;
    const Comm* name = nullptr;
    const Comm* first_name = nullptr;  ///< Of this life of the thread id.
  };
  using Namings = absl::InlinedVector<Naming, 2>;

  /// As `apply`, but the changes of layouts are left in `changes_`.
  void read(const perfdata::RecordView& record, Moment moment);
  void add_user_mapping(const perfdata::MmapRecord& map, Moment moment);
  void add_kernel_mapping(const perfdata::MmapRecord& map, Moment moment);
  void rename(const perfdata::CommRecord& comm, Moment moment);
  void fork(const perfdata::TaskRecord& forked, bool inherits_mappings, Moment moment);

  const perfdata::Recording* recording_ = nullptr;
  Lazy<CallLog> calls_;
  Modules modules_;
  Processes processes_;
  Layouts layouts_;
  std::vector<Layouts::Change> changes_;
  IdMap<Tid, Namings> threads_;
  /// After an exec: the first code that the process mapped, once it has.
  IdMap<Pid, std::optional<Mapping>> programs_;
  HashMap<Pid, std::string> jitdumps_;
  Mapping kernel_;
  KernelReference kernel_reference_;

  mutable std::mutex comms_mutex_;  ///< Threads that no record names get their ":TID" when first asked for.
  mutable std::deque<Comm> comms_;
  mutable HashMap<std::string_view, const Comm*> comms_by_name_;
};

/// One worker's way to threads' states, as most samples are of a thread that had one just before.
class RecentThreads {
 public:
  explicit RecentThreads(const History& history) : history_{history} {}

  const ThreadState& at(Pid pid, Tid tid, Moment moment) {
    ThreadState& state = states_[static_cast<std::uint32_t>(raw(tid)) % states_.size()];
    if (!state.holds_for(pid, tid, moment)) [[unlikely]]
      state = history_.thread_at(pid, tid, moment);
    return state;
  }
  void forget() { states_.fill({}); }

 private:
  const History& history_;
  std::array<ThreadState, 512> states_;
};

/// The same for mappings of user space.
class RecentMappings {
 public:
  explicit RecentMappings(const History& history) : history_{history} {}

  /// Valid until the next call.
  const Mapping* find(SpaceId space, RuntimeAddress address) {
    Recent& recent = recent_[(raw(address) >> 25) * 0x9E3779B97F4A7C15 >> 60];
    if (recent.space == space && recent.mapping.contains(address)) return &recent.mapping;
    const Mapping* mapping = history_.find(space, address);
    if (mapping != nullptr) recent = {space, *mapping};
    return mapping;
  }

 private:
  struct Recent {
    SpaceId space{};
    Mapping mapping;
  };

  const History& history_;
  std::array<Recent, 16> recent_;
};

}  // namespace hodo::replay
