#pragma once

#include <deque>

#include "analysis/key_readers.hpp"
#include "analysis/worker_frames.hpp"
#include "profile/timeline.hpp"

namespace hodo::analysis {

/// Sums one worker's samples on integer ids.
class alignas(64) Collector final : public store::SampleSink {
 public:
  struct RawGroup {
    std::vector<std::uint64_t> key;  ///< The event's id, then a number for each group key.
    GrowingStacks stacks;
    profile::TimelineBuilder timeline;
  };
  struct RawThread {
    Pid pid = no_pid;
    const store::Comm* comm = nullptr;
    Timestamp last_seen{};
  };

  Collector(const replay::History& history, const replay::Columns& columns, std::vector<const KeyReader*> keys,
            bool timeline)
      : history_{history}, keys_{std::move(keys)}, timeline_{timeline}, frames_{columns}, key_(1 + keys_.size()) {}

  void add(const store::Sample& sample) override;

  [[nodiscard]] const WorkerFrames& frames() const { return frames_; }
  [[nodiscard]] std::deque<RawGroup>& groups() { return groups_; }
  /// Empty without a timeline.
  [[nodiscard]] const absl::flat_hash_map<Tid, RawThread>& threads() const { return threads_; }

 private:
  RawGroup& group_of(const store::Sample& sample);

  const replay::History& history_;
  const std::vector<const KeyReader*> keys_;
  const bool timeline_;
  WorkerFrames frames_;
  std::deque<RawGroup> groups_;
  absl::flat_hash_map<std::vector<std::uint64_t>, RawGroup*> groups_by_key_;
  std::vector<std::uint64_t> key_;
  RawGroup* last_group_ = nullptr;
  absl::flat_hash_map<Tid, RawThread> threads_;
};

}  // namespace hodo::analysis
