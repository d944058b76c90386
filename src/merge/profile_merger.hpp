// Joins the profiles of a job's ranks, and keeps how each function's weight spreads over them.
#pragma once

#include <vector>

#include "merge/roster.hpp"
#include "profile/sum.hpp"

namespace hodo::merge {

struct MergedFunction {
  store::FrameId frame{};
  Weight self;
  results::Spread periods{.over = results::Over::ranks};  ///< A rank with no samples in it counts as 0.
};

struct MergedEvent {
  std::size_t event = 0;  ///< Indexes the profile's.
  results::Spread periods{.over = results::Over::ranks};
  std::vector<MergedFunction> functions;  ///< The heaviest first.
};

struct MergedProfile {
  profile::Profile profile;
  std::vector<MergedEvent> events;  ///< Those that have samples.
  results::MergeSummary summary;
};

class ProfileMerger {
 public:
  explicit ProfileMerger(Roster& roster) : roster_{roster} {}

  /// `part` is by function, with no group keys.
  void add(const std::string& file, const profile::Profile& part);
  [[nodiscard]] MergedProfile finish() const;

 private:
  /// A spread to which the ranks that add nothing are added at the end.
  struct Tally {
    Weight weight;
    results::Spread periods{.over = results::Over::ranks};
    std::size_t unbroken = 0;  ///< So many of the first ranks all added to it, so the next did not.
  };
  struct EventTallies {
    Tally all;
    HashMap<store::FrameId, Tally> functions;
  };

  void add_to(Tally& tally, Weight weight) const;
  [[nodiscard]] results::Spread completed(const Tally& tally) const;

  Roster& roster_;
  profile::ProfileSum sum_;
  std::vector<EventTallies> events_;
  std::vector<std::uint64_t> ranks_;  ///< In the order they came.
  std::string filter_;
  std::uint64_t duration_ns_ = 0;
};

}  // namespace hodo::merge
