// Joins the profiles of a job's ranks by function name, one at a time: memory follows the distinct stacks.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>
#include <vector>

#include "merge/roster.hpp"
#include "profile/profile.hpp"
#include "profile/stack_tree_builder.hpp"

namespace hodo::merge {

struct MergedFunction {
  profile::TextId symbol{};
  profile::TextId binary{};
  Weight self;
  counting::Spread periods{.over = counting::Over::ranks};  ///< A rank with no samples in it counts as 0.
};

struct MergedEvent {
  counting::Spread periods{.over = counting::Over::ranks};
  std::vector<MergedFunction> functions;  ///< The heaviest first.
};

struct MergedProfile {
  profile::Profile profile;         ///< One group for each event.
  std::vector<MergedEvent> events;  ///< As in `profile.events`.
  counting::MergeSummary summary;
};

class ProfileMerger {
 public:
  explicit ProfileMerger(Roster& roster) : roster_{roster} {}

  /// `part` has no group keys.
  void add(const std::string& file, const JobPlace& place, const profile::Profile& part);
  [[nodiscard]] MergedProfile finish() &&;

 private:
  /// A spread to which the ranks that add nothing are added at the end.
  struct Tally {
    Weight weight;
    counting::Spread periods{.over = counting::Over::ranks};
    std::size_t unbroken = 0;  ///< So many of the first ranks all added to it, so the next did not.
  };
  struct EventSum {
    profile::StackTreeBuilder stacks;
    Tally all;
    absl::flat_hash_map<std::pair<profile::TextId, profile::TextId>, Tally> functions;
  };

  [[nodiscard]] std::vector<profile::FrameId> adopt_frames(const profile::Profile& part);
  [[nodiscard]] EventSum& adopt_event(const profile::Event& event);
  void add_to(Tally& tally, Weight weight) const;
  [[nodiscard]] counting::Spread completed(const Tally& tally) const;
  [[nodiscard]] std::vector<profile::FrameId> sort_frames();

  Roster& roster_;
  profile::Profile sum_;
  std::vector<EventSum> events_;
  std::vector<std::uint64_t> ranks_;  ///< In the order they came.
  absl::flat_hash_map<profile::TextId, profile::BinaryId> binary_ids_;
  absl::flat_hash_map<std::tuple<profile::TextId, profile::BinaryId, profile::FrameKind>, profile::FrameId> frame_ids_;
};

}  // namespace hodo::merge
