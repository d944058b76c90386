#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/ledger.hpp"
#include "kernel/ring.hpp"
#include "perfdata/write/byte_builder.hpp"
#include "recorder/cpu_field.hpp"
#include "recorder/event_plan.hpp"

namespace hodo::recorder {

/// The planned events, open for every thread and CPU in scope, with one ring for each CPU.
class CpuRings {
 public:
  struct Loss {
    std::uint64_t id = 0;
    std::uint64_t records = 0;
    bool of_samples = true;
    bool of_clock = false;
  };

  /// What one event has counted in a thread and all that it started, on all CPUs.
  struct Count {
    std::size_t event = 0;
    pid_t tid = -1;  ///< -1 for whole CPUs, and 0 for all threads.
    std::uint64_t value = 0;
  };

  /// `launched` is the command's process, if that is what is recorded. The events start disabled.
  CpuRings(std::span<const PlannedEvent> events, const Settings& settings, pid_t launched, Ledger& ledger);

  [[nodiscard]] std::vector<std::uint64_t> ids_of(std::size_t event) const;
  [[nodiscard]] std::size_t ring_count() const { return rings_.size(); }
  [[nodiscard]] std::size_t ring_bytes() const { return ring_bytes_; }

  void set_tracking(bool on) const { set_enabled(true, on); }
  void set_sampling(bool on) const { set_enabled(false, on); }

  /// Only the events that write to AUX areas.
  void set_tracing(bool on) const;
  /// With their CPUs.
  [[nodiscard]] std::vector<std::pair<int, kernel::AuxRing>> aux_areas() const;
  [[nodiscard]] const perf_event_mmap_page& control_page() const { return rings_[0].mapping->control(); }

  /// Appends one entry for each ring. It is ready when the ring is half full.
  void add_to_poll(std::vector<pollfd>& entries) const;
  /// Takes those entries back after `poll`. Returns whether a ring wants emptying.
  bool note_readiness(std::span<const pollfd> entries);
  /// Every thread that was recorded has ended.
  [[nodiscard]] bool all_ended() const;

  /// Moves every waiting record to `out`.
  void drain(perfdata::ByteBuilder& out);
  /// Whether records may have been dropped since the kernel last reported that.
  [[nodiscard]] std::vector<Cpu> cpus_ended_full() const;
  /// What each event has lost, as the kernel counts it. Its LOST records miss a loss after which nothing was written.
  [[nodiscard]] std::vector<Loss> read_losses() const;
  /// In order of event and thread.
  [[nodiscard]] std::vector<Count> read_counts() const;

 private:
  struct OpenEvent {
    kernel::EventFd fd;
    std::size_t event = 0;
    pid_t tid = -1;
  };
  struct Ring {
    int cpu = 0;
    bool is_chosen = true;  ///< Otherwise it only tracks: a process may map its code on any CPU.
    std::vector<OpenEvent> events;
    std::optional<kernel::MappedRing> mapping;
    std::size_t watched = 0;  ///< Any of its events signals for the ring, until that event's threads have ended.
    bool was_full = false;    ///< When it was last emptied of anything.
  };

  void attach(const Scope& scope, Ledger& ledger);
  /// Stops if the thread has gone.
  void open_on(pid_t tid);
  void map_rings(const Settings& settings);
  [[nodiscard]] static kernel::RingSize size_of(const Ring& ring, kernel::RingSize size);
  [[nodiscard]] bool try_map_rings(kernel::RingSize size);
  [[nodiscard]] const kernel::EventFd& owner_of(const Ring& ring) const;
  void set_enabled(bool trackers, bool on) const;

  std::span<const PlannedEvent> events_;
  std::size_t largest_record_;
  std::optional<CpuField> cpu_field_;  ///< If the events are opened without it.
  UniqueFd cgroup_;
  std::vector<Ring> rings_;
  std::size_t ring_bytes_ = 0;
};

}  // namespace hodo::recorder
