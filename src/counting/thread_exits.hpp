// Counts for each thread of a launched command, without stopping or tracing it.
//
// With `inherit_stat`, the kernel writes a thread's counts to its parent event's ring when the thread ends. An
// inherited event that follows its task across CPUs cannot be mapped, but it can write to the ring of another event
// on the same task. The kernel serialises these records for each event, so each event gets its own ring. Names come
// from the usual per-CPU rings.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/ledger.hpp"
#include "counting/collector.hpp"
#include "kernel/ring.hpp"

namespace hodo::counting {

class ThreadExits {
 public:
  struct Thread {
    pid_t tid = 0;
    std::string name;
    std::vector<Cell> cells;
  };

  /// `collector` has the held child `pid` as its first place, opened with `report_exits`.
  ThreadExits(const Collector& collector, pid_t pid);

  /// Call drain() when one of these is readable.
  [[nodiscard]] std::vector<int> descriptors() const;
  void drain();

  /// The first thread, then the others by id. The first gets whatever of `total` no other has reported.
  [[nodiscard]] std::vector<Thread> finish(std::span<const Cell> total, Ledger& ledger);

 private:
  struct Feed {
    kernel::EventFd owner;
    kernel::MappedRing ring;
    int writer_fd;
    std::size_t slot;
  };
  /// A thread was created by `parent`, or else took `name`.
  struct Naming {
    std::uint64_t time_ns;
    pid_t tid;
    pid_t parent;
    std::string name;
  };

  void take_record(const perf_event_header& header, std::span<const std::byte> record, std::size_t slot);
  [[nodiscard]] std::unordered_map<pid_t, std::string> final_names();

  pid_t pid_;
  std::size_t slots_;
  std::vector<Feed> feeds_;
  std::unordered_map<pid_t, std::vector<Cell>> ended_;
  std::vector<Naming> namings_;
  bool lost_records_ = false;
};

}  // namespace hodo::counting
