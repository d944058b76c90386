#pragma once

#include <vector>

#include "base/core/hash_map.hpp"
#include "perfdata/recording.hpp"

namespace hodo::replay {

/// A recording's calls of marked regions and probes, and from them, which region each thread was in.
class CallLog {
 public:
  struct Change {
    Timestamp time{};
    std::uint32_t region = 0;
  };

  CallLog() = default;
  explicit CallLog(const perfdata::Recording& recording);

  /// By thread and start, each before those inside it.
  [[nodiscard]] std::span<const perfdata::RegionCall> calls() const { return calls_; }
  /// The innermost region, as in a sample. Narrows `until` to the thread's next change.
  [[nodiscard]] std::uint32_t region_at(Tid tid, Timestamp time, Timestamp& until) const;
  [[nodiscard]] std::uint32_t region_at(Tid tid, Timestamp time) const {
    Timestamp until{};
    return region_at(tid, time, until);
  }
  [[nodiscard]] const HashMap<Tid, std::vector<Change>>& changes() const { return changes_; }

 private:
  std::vector<perfdata::RegionCall> calls_;
  HashMap<Tid, std::vector<Change>> changes_;
};

}  // namespace hodo::replay
