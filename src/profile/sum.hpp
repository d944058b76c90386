#pragma once

#include <map>

#include "profile/profile.hpp"
#include "store/catalog_union.hpp"
#include "store/stack_tree_builder.hpp"

namespace hodo::profile {

/// Adds up profiles that have the same group keys, one at a time, by the names of their events, groups and frames. Its
/// memory follows the distinct stacks. The sum has no timeline, ledger or duration.
class ProfileSum {
 public:
  /// What a part's events and frames are in the sum.
  struct Ids {
    std::vector<std::size_t> events;
    std::vector<FrameId> frames;
  };
  Ids add(const Profile& part);

  struct Finished {
    Profile profile;
    std::vector<FrameId> frames;  ///< The profile's id for each that `add` gave.
  };
  [[nodiscard]] Finished finish() const;

 private:
  [[nodiscard]] std::vector<std::size_t> add_events(const Profile& part);

  store::CatalogUnion catalog_{store::CatalogUnion::Match::same_build};
  std::vector<EventSummary> events_;
  std::vector<const SortKey*> group_keys_;
  std::map<std::pair<std::size_t, std::vector<std::string>>, store::StackTreeBuilder> groups_;
};

}  // namespace hodo::profile
