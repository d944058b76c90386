#pragma once

#include <optional>
#include <vector>

#include "base/core/hash_map.hpp"
#include "perfdata/recording.hpp"
#include "replay/history/vocabulary.hpp"

namespace hodo::replay {

/// One life of a thread id.
struct ThreadLife {
  Pid pid = no_pid;
  Tid tid = no_tid;
  Tid founder = no_tid;  ///< The ancestor that was there when recording began; it may be the thread itself.
  Timestamp born{};
  std::optional<Timestamp> ended{};
  /// It called exec and was gone before it had mapped any code: the kernel took the events off it, as it does for a
  /// set-id or unreadable program.
  bool was_detached = false;
  /// When it took another name, as by exec. These cut it into phases, which are numbered through all the lives.
  std::vector<Timestamp> renamings{};
  std::size_t first_phase = 0;
};

struct LifePhase {
  std::size_t number = 0;
  Timestamp from{};
  Timestamp until{UINT64_MAX};
};

/// The threads that a recording's side-band records tell of, and what each had counted when it ended.
class ThreadLives {
 public:
  struct Count {
    EventId event{};
    std::size_t life = 0;
    std::uint64_t value = 0;
  };

  explicit ThreadLives(const perfdata::Recording& recording);

  [[nodiscard]] const std::vector<ThreadLife>& all() const { return lives_; }
  [[nodiscard]] std::size_t phase_count() const { return phase_count_; }
  /// That of an unknown thread has the number `phase_count()`.
  [[nodiscard]] LifePhase phase_at(Tid tid, Timestamp time) const;
  [[nodiscard]] const std::vector<Count>& counts() const { return counts_; }
  /// The time of each LOST record, with the sum of it and all earlier ones.
  [[nodiscard]] const std::vector<std::pair<Timestamp, std::uint64_t>>& losses() const { return losses_; }

 private:
  ThreadLife& add(ThreadLife life);
  ThreadLife& latest(Pid pid, Tid tid);

  std::vector<ThreadLife> lives_;
  HashMap<Tid, std::vector<std::size_t>> by_id_;  ///< The oldest first.
  std::size_t phase_count_ = 0;
  std::vector<Count> counts_;
  std::vector<std::pair<Timestamp, std::uint64_t>> losses_;
};

}  // namespace hodo::replay
