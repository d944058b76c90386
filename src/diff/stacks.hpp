#pragma once

#include <vector>

#include "diff/comparison.hpp"
#include "profile/profile.hpp"
#include "store/catalog_union.hpp"
#include "store/stack_tree_builder.hpp"

namespace hodo::diff {

/// One event's call stacks in every run, matched by the names along them, for a differential flame graph.
class StackComparison {
 public:
  explicit StackComparison(std::size_t runs_before) : runs_before_{runs_before} {}

  /// The old runs come first. `profile` has no group keys.
  void add_run(profile::Profile profile, std::size_t event);

  /// The last run, whose stacks are drawn.
  [[nodiscard]] profile::Profile& shown() { return shown_; }
  [[nodiscard]] std::size_t shown_event() const { return shown_event_; }
  /// A node of that run and event, with all that it calls.
  [[nodiscard]] Row compare(store::NodeId node) const;

 private:
  struct Run {
    std::vector<std::uint64_t> totals;  ///< By the nodes that `stacks_` had after it.
    double period = 0;                  ///< Of one effective sample.
  };

  [[nodiscard]] Series series_of(store::NodeId node) const;

  std::size_t runs_before_;
  store::CatalogUnion catalog_{store::CatalogUnion::Match::any_build};
  store::StackTreeBuilder stacks_;
  std::vector<Run> runs_;
  profile::Profile shown_;
  std::size_t shown_event_ = 0;
  std::vector<store::NodeId> shown_nodes_;  ///< What each is in `stacks_`.
};

}  // namespace hodo::diff
