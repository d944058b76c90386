// Counts for each thread of a launched command, without stopping or tracing it.
//
// With `inherit_stat`, the kernel writes a thread's counts to its parent event's ring when the thread ends. Only events
// bound to one CPU may be both inherited and mapped. The records come from whichever CPU the thread ends on and are
// serialised only within an event, so each event has a ring of its own.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/ledger.hpp"
#include "counting/collector.hpp"
#include "kernel/ring.hpp"

namespace hodo::counting {

class ThreadExits {
 public:
  /// A thread's cells at each of the collector's targets where it ran.
  using CellsByTarget = std::map<std::size_t, std::vector<Cell>>;
  struct Thread {
    pid_t tid = 0;
    std::string name;
    CellsByTarget cells;
  };

  /// `collector` follows the held child `pid` on each CPU, with `report_exits`.
  ThreadExits(const Collector& collector, pid_t pid);

  /// Call drain() when one of these is readable.
  [[nodiscard]] std::vector<int> descriptors() const;
  void drain();

  /// The first thread, then the others by id. The first gets whatever of the totals no other has reported.
  [[nodiscard]] std::vector<Thread> finish(Ledger& ledger);

 private:
  struct Feed {
    kernel::MappedRing ring;
    int fd;
    std::size_t target;
    std::size_t slot;
  };
  /// A thread was created by `parent`, or else took `name`.
  struct Naming {
    std::uint64_t time_ns;
    pid_t tid;
    pid_t parent;
    std::string name;
  };

  void take_record(const perf_event_header& header, std::span<const std::byte> record, const Feed& feed);
  [[nodiscard]] std::unordered_map<pid_t, std::string> final_names();
  void note_gaps(Ledger& ledger, std::size_t unfinished_threads) const;

  const Collector& collector_;
  pid_t pid_;
  std::vector<kernel::EventFd> helpers_;
  std::vector<Feed> feeds_;
  std::map<pid_t, CellsByTarget> ended_;
  std::vector<Naming> namings_;
  bool lost_records_ = false;
};

}  // namespace hodo::counting
