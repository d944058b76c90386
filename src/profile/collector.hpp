#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "profile/aggregate.hpp"
#include "profile/stack_tree_builder.hpp"
#include "profile/timeline.hpp"

namespace hodo::profile {

/// Sums one worker's samples on integer ids. Only what it has never seen costs an allocation, and nothing is named.
class alignas(64) Collector final : public replay::SampleSink {
 public:
  struct RawFrame {
    const replay::Function* function = nullptr;
    symbols::SourceLine position;
    FileOffset offset{};  ///< Kept with Detail::addresses, and for an unresolved function.
  };
  struct RawGroup {
    std::vector<std::uint64_t> key;  ///< The event's id, then a number for each group key.
    StackTreeBuilder stacks;         ///< Its frame ids index `frames()`.
    TimelineBuilder timeline;
    /// The last stack, from the outermost. The next usually shares most of it, and that part needs no lookup.
    std::vector<std::pair<const replay::Location*, NodeId>> last_stack;
  };
  struct RawThread {
    Pid pid = no_pid;
    const replay::Comm* comm = nullptr;
    Timestamp last_seen{};
  };
  struct Totals {
    bool wanted = false;
    bool has_stacks = false;
    Weight selected;
    Weight unfiltered;
    // Of the samples themselves, even where branches are counted.
    double periods = 0;
    double squared_periods = 0;
  };

  /// `wanted_events` has an entry for each of the session's events.
  Collector(const replay::Session& session, const Request& request, SortKeys group_keys,
            const std::vector<bool>& wanted_events);

  void add(const replay::Sample& sample) override;

  [[nodiscard]] const std::vector<RawFrame>& frames() const { return frames_; }
  [[nodiscard]] std::deque<RawGroup>& groups() { return groups_; }
  [[nodiscard]] const absl::flat_hash_map<Tid, RawThread>& threads() const { return threads_; }
  [[nodiscard]] const std::vector<Totals>& totals() const { return totals_; }
  /// Of the samples kept; `first_time() > last_time()` if there are none.
  [[nodiscard]] Timestamp first_time() const { return first_time_; }
  [[nodiscard]] Timestamp last_time() const { return last_time_; }

 private:
  /// A location's frames in `expanded_`: its function, then those inlined there.
  struct Expansion {
    const replay::Location* location = nullptr;
    std::uint32_t begin = 0;
    std::uint32_t count = 0;
    // The last step taken through it. In a recording without stacks, and near a stack's root, the next is the same.
    const StackTreeBuilder* stacks = nullptr;
    NodeId from{};
    NodeId to{};
  };

  void count(const replay::Sample& sample, const replay::Branch* branch, Weight weight);
  RawGroup& group_of(const replay::Sample& sample, const replay::Branch* branch);
  NodeId node_of(RawGroup& group, const replay::Frame& leaf, std::span<const replay::Frame> stack);
  NodeId descend(StackTreeBuilder& stacks, NodeId node, const replay::Location& location);
  void expand(const replay::Location& location);
  FrameId frame_id(const RawFrame& frame);

  const replay::History& history_;
  const Request& request_;
  const SortKeys group_keys_;
  const bool counts_branches_;
  replay::Filter sample_filter_;
  replay::Filter function_filter_;
  std::vector<Totals> totals_;
  Timestamp first_time_{UINT64_MAX};
  Timestamp last_time_{0};

  std::vector<Expansion> expansions_;  ///< By Location::index.
  std::vector<FrameId> expanded_;
  std::vector<RawFrame> frames_;
  std::vector<FrameId> frame_of_function_;  ///< By FunctionId, where frames are told apart by nothing else.
  absl::flat_hash_map<std::tuple<const replay::Function*, const char*, std::uint32_t, FileOffset>, FrameId> frame_ids_;

  std::deque<RawGroup> groups_;
  absl::flat_hash_map<std::vector<std::uint64_t>, RawGroup*> groups_by_key_;
  std::vector<std::uint64_t> key_;
  RawGroup* last_group_ = nullptr;
  absl::flat_hash_map<Tid, RawThread> threads_;
};

}  // namespace hodo::profile
