#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "diff/comparison.hpp"
#include "profile/profile.hpp"

namespace hodo::diff {

/// One event's call stacks in every run, matched by the names along them, for a differential flame graph.
class StackComparison {
 public:
  StackComparison(std::size_t runs_before, std::size_t runs_after)
      : runs_before_{runs_before}, runs_after_{runs_after} {}

  /// The old runs come first. `profile` has one event and no group keys.
  void add_run(profile::Profile profile);

  /// The last run, whose stacks are drawn.
  [[nodiscard]] profile::Profile& shown() { return shown_; }
  /// A node of `shown()`, with all that it calls.
  [[nodiscard]] Row compare(profile::NodeId node) const;

 private:
  /// A hash of the names from the root down.
  using Path = std::size_t;

  std::size_t runs_before_;
  std::size_t runs_after_;
  std::vector<absl::flat_hash_map<Path, Reading>> runs_;
  profile::Profile shown_;
  std::vector<Path> shown_paths_;
};

}  // namespace hodo::diff
