#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/core/hash_map.hpp"
#include "perfdata/events.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::live {

/// The records of threads and mappings that later samples may still need. It forgets the threads that have ended and
/// the mappings that others have replaced, so its memory follows what is running, not how long it has run.
class RunningTasks {
 public:
  explicit RunningTasks(const perfdata::Preamble& preamble);

  /// Returns false for a record of another kind.
  bool add(const perfdata::RecordView& record, Bytes whole);
  /// Call it when every ring has been emptied since the last call. It forgets what was over by that one.
  void forget_the_past();
  /// Writes records that tell a new reader all that it needs. Those with equal times are in order.
  void write(perfdata::ByteBuilder& out) const;

 private:
  struct Mapping {
    RuntimeAddress end{};
    std::uint64_t number = 0;  ///< A later one covers an earlier.
    std::shared_ptr<const std::string> record;
  };
  struct Process {
    std::string fork;
    HashMap<Tid, std::string> namings;  ///< Empty for a thread with no name.
    std::multimap<RuntimeAddress, Mapping> mappings;
  };

  void apply(Bytes whole);
  void apply_fork(const perfdata::TaskRecord& task, Bytes whole);
  [[nodiscard]] std::string without_time(Bytes whole) const;

  perfdata::EventList events_;
  HashMap<Pid, Process> processes_;
  std::map<RuntimeAddress, std::string> kernel_programs_;
  std::uint64_t mappings_seen_ = 0;
  perfdata::ByteBuilder recent_;  ///< Not yet applied, as another ring may still hold earlier ones.
  Timestamp latest_{};
  Timestamp settled_{};
};

}  // namespace hodo::live
