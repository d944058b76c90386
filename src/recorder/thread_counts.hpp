#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <vector>

#include "kernel/ring.hpp"
#include "recorder/record_stream.hpp"

namespace hodo::recorder {

/// Counts the sampled software events a second time, so that the kernel reports each of a command's threads as it ends.
/// Hardware events are left out, as that would take counters and make every context switch dearer.
///
/// The sampling events cannot make these reports themselves: one comes from whichever CPU the thread ends on, and a
/// ring takes only one writer at a time. So each counter has a small ring of its own.
class ThreadCounts {
 public:
  /// Open them before all other events of the held process `pid`. Where the kernel refuses anything, nothing is
  /// counted.
  ThreadCounts(std::span<const PlannedEvent> events, const Settings& settings, pid_t pid);
  /// After the sampling events have taken the locked memory that they want.
  void map_rings();
  /// Stops counting where the kernel makes no such reports. Finding that out takes longer than counting a short
  /// command.
  void close_if_silent();

  void set_counting(bool on) const;
  void add_to_poll(std::vector<pollfd>& entries) const;
  /// Takes those entries back after `poll`. Returns whether a ring wants emptying.
  bool note_readiness(std::span<const pollfd> entries);

  /// `listed` has each planned event's description in the file, or null.
  void drain(RecordStream& stream, std::span<const perfdata::Preamble::Attr* const> listed);
  /// Of all the threads together. Nothing if that event is not counted here.
  [[nodiscard]] std::optional<std::uint64_t> total(std::size_t event) const;

 private:
  struct Counter {
    kernel::EventFd fd;
    std::size_t event = 0;
    bool leads = false;
    bool has_ended = false;
    std::optional<kernel::MappedRing> ring{};
  };
  struct Report {
    std::size_t event = 0;
    Tid tid = no_tid;
    Pid pid = no_pid;
    Timestamp time{};
    std::uint64_t value = 0;
  };

  std::vector<Counter> counters_;
  std::vector<Report> reports_;
  bool kernel_reports_ = false;  ///< Is known to.
};

}  // namespace hodo::recorder
