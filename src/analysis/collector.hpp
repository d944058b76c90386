#pragma once

#include <deque>

#include "analysis/field_reader.hpp"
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

  /// `keys` are those that belong to samples or branches.
  Collector(const replay::Session& session, const replay::Columns& columns, const profile::SortKeys& keys,
            bool timeline);

  void add(const store::Sample& sample) override;

  /// The values of a group's keys.
  [[nodiscard]] std::vector<std::string> describe(const RawGroup& group) const;
  [[nodiscard]] const WorkerFrames& frames() const { return frames_; }
  [[nodiscard]] std::deque<RawGroup>& groups() { return groups_; }
  /// Empty without a timeline.
  [[nodiscard]] const HashMap<Tid, RawThread>& threads() const { return threads_; }

 private:
  RawGroup& group_of(const store::Sample& sample);

  const replay::Session& session_;
  std::vector<const KeyReader*> keys_;  ///< Null for a field.
  std::vector<std::unique_ptr<FieldReader>> fields_;
  const bool timeline_;
  const bool is_by_time_;
  WorkerFrames frames_;
  std::deque<RawGroup> groups_;
  HashMap<std::vector<std::uint64_t>, RawGroup*> groups_by_key_;
  std::vector<std::uint64_t> key_;
  RawGroup* last_group_ = nullptr;
  HashMap<Tid, RawThread> threads_;
};

}  // namespace hodo::analysis
