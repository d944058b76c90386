#pragma once

#include <chrono>

#include "base/core/hash_map.hpp"
#include "perfdata/events.hpp"
#include "perfdata/write/sideband.hpp"
#include "recorder/settings.hpp"

namespace hodo::recorder {

/// Adds to a recording of waits what the kernel does not give. It follows the switch records, and looks from outside at
/// the blocked threads that have no stack: those that were blocked already, and without privilege all that stay so.
class WaitWatcher {
 public:
  /// The preamble's last event is that of the looks.
  WaitWatcher(const perfdata::Preamble& preamble, const Settings& settings);

  /// How soon `attend` must be called again, for every wait of a few milliseconds to be seen.
  [[nodiscard]] std::optional<std::chrono::nanoseconds> interval() const;
  /// Takes the threads that were there before.
  void add_running_threads(perfdata::ByteBuilder& out);
  void set_sampling(bool on);
  /// Reads the records in `records` from `start` on, and appends its own.
  void attend(perfdata::ByteBuilder& records, std::size_t start);
  void add_warnings(Ledger& ledger) const;

 private:
  struct Thread {
    Pid pid = no_pid;
    Timestamp last_switch{};
    bool needs_look = false;  ///< It is blocked, and this wait has no stack yet.
    bool is_blocked = false;
    bool has_woken = false;  ///< Since its delay was last read.
    bool is_listed = false;  ///< In `due_`.
  };

  void follow(const perfdata::RecordView& record);
  void list(Tid tid, Thread& thread);
  /// Returns whether there is more to do for it later.
  bool serve(Tid tid, Timestamp now, perfdata::ByteBuilder& out);
  void look_at(Pid pid, Tid tid, perfdata::ByteBuilder& out, bool follows_holder = true);
  [[nodiscard]] Timestamp now() const;

  const Settings& settings_;
  perfdata::EventList events_;
  perfdata::Sideband sideband_;
  std::uint64_t sample_id_;
  bool kernel_gives_stacks_;
  bool kernel_gives_wakers_;
  bool is_sampling_;
  HashMap<Tid, Thread> threads_;
  std::vector<Tid> due_;
  HashSet<Tid> named_wakers_;
  std::vector<std::tuple<Pid, Tid, Timestamp>> new_wakers_;
  std::vector<std::byte> stack_;
  std::uint64_t refusals_ = 0;
};

/// The event whose samples the watcher makes. It never occurs by itself.
[[nodiscard]] perf_event_attr attr_of_looks(const Settings& settings);

}  // namespace hodo::recorder
