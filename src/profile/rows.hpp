#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "profile/call_tree.hpp"
#include "profile/profile.hpp"
#include "profile/sort_key.hpp"

namespace hodo::profile {

/// Which end a call tree starts from, in perf's words.
enum class CallOrder : std::uint8_t { caller, callee };

struct TreeOptions {
  CallOrder order = CallOrder::callee;
  double least_share = 0.005;     ///< Of the event's selected period; lighter rows and branches get no tree.
  double least_share_of_row = 1;  ///< A branch with this much of its row is shown even if it is lighter than that.
  /// A tree of callers by self weight starts at the inlined code that was sampled, and not at the row's function.
  bool from_inlined_code = true;
  bool counts_samples = false;  ///< In place of periods, in a tree by self weight with no least share.
  std::size_t most_trees = 0;   ///< For each event; 0 is no limit.
};

struct RowOptions {
  SortKeys keys;
  /// Order rows, and weigh their trees, by children instead of self.
  bool by_children = false;
  std::optional<TreeOptions> trees;
  unsigned threads = 1;
};

struct Row {
  const Group* group = nullptr;
  std::array<TextId, max_frame_keys> frame_values{};
  Weight self;                        ///< Samples in the function's own code, which includes what is inlined into it.
  std::uint64_t children_period = 0;  ///< Samples with it anywhere on their stack, each counted once.
  bool inlined = true;                ///< Whether it was seen only as an inlined function.
  CallTree calls;
};

/// A profile as one table for each event. It borrows the profile, whose group keys must be the sample keys among
/// `options.keys`.
class Rows {
 public:
  Rows(const Profile& profile, RowOptions options);

  /// The heaviest first; but in order of time if that is the first key.
  [[nodiscard]] std::span<const Row> of_event(std::size_t event) const { return events_[event]; }
  /// The row's value for `options().keys[key]`.
  [[nodiscard]] TextId value(const Row& row, std::size_t key) const;
  /// What the row is ordered by.
  [[nodiscard]] std::uint64_t period(const Row& row) const {
    return options_.by_children ? row.children_period : row.self.period;
  }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const RowOptions& options() const { return options_; }

 private:
  void sort(std::vector<Row>& rows) const;

  const Profile& profile_;
  RowOptions options_;
  std::vector<std::size_t> slots_;  ///< For each key, its index in a group's values or a row's frame values.
  std::vector<std::vector<Row>> events_;
};

}  // namespace hodo::profile
