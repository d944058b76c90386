#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/ids.hpp"
#include "base/io/rank.hpp"
#include "base/ledger.hpp"
#include "store/event_roles.hpp"
#include "store/stack_tree.hpp"
#include "store/thread_time.hpp"

namespace hodo::profile {

struct SortKey;

using store::Frame;
using store::FrameId;
using store::FrameKind;
using store::NodeId;
using store::root_node;
using store::StackTree;
using store::TextId;

struct EventSummary {
  std::string name;
  bool counts_nanoseconds = false;
  bool has_stacks = false;
  Weight selected;    ///< What passed the filters.
  Weight unfiltered;  ///< All of the event.
  /// How many equal, independent samples would be as informative; infinite where every event was recorded.
  double effective_samples = 0;
  store::EventRole role{};                     ///< Its `companion_of` indexes Profile::events.
  std::optional<std::uint32_t> hardware_id{};  ///< PERF_COUNT_HW_*, for a generic hardware event.
  bool is_placeholder = false;                 ///< It is there only for the records that come with it.
  bool serves_waits = false;
  bool weighs_latency = false;  ///< Its periods are cycles of latency.
  /// For waits, the time for which the selected threads were not ready to run.
  std::optional<std::uint64_t> blocked_ns{};
  /// Of each frame's self value, from sampling alone. Empty unless they were asked for.
  std::vector<double> self_variances{};
};

/// What one thread did in one bucket of time.
struct Slice {
  struct Cell {
    NodeId node{};
    Weight weight;
  };
  std::uint32_t thread = 0;  ///< Indexes Profile::threads.
  std::uint32_t bucket = 0;
  std::vector<Cell> cells;  ///< By rising node.
};

/// The samples of one event that agree in every one of Profile::group_keys.
struct Group {
  std::size_t event = 0;       ///< Indexes Profile::events.
  std::vector<TextId> values;  ///< One for each group key.
  StackTree stacks;            ///< A sample without a stack has its own location as one.
  std::vector<Slice> slices;   ///< Empty unless a timeline was asked for.
};

/// A recording's samples, summed and named. It needs neither the recording nor its binaries, and it is the same
/// however many threads built it.
struct Profile {
  std::string source;                     ///< The recording's file name.
  std::vector<std::string> command_line;  ///< The recorder's.
  std::string filter;                     ///< As flags: "--comms cc1". Empty if there is none.
  std::optional<std::uint64_t> exit_status;
  bool was_cut_short = false;  ///< The recording ended while its command still ran.
  JobRank job;
  std::uint64_t duration_ns = 0;  ///< From the first selected sample to the last.
  Ledger ledger;

  store::Catalog catalog;
  std::vector<EventSummary> events;
  std::vector<const SortKey*> group_keys;
  std::vector<Group> groups;  ///< By event, then by their values' text.

  std::vector<store::ThreadTime> thread_times;  ///< Empty unless waits were recorded.

  std::vector<store::Thread> threads;  ///< Those of the timeline, under their last names.
  Timestamp timeline_start{};
  std::uint64_t bucket_ns = 0;  ///< 0 if the samples have no times.
  std::uint32_t bucket_count = 0;

  template <class Id>
  [[nodiscard]] const auto& operator[](Id id) const {
    return catalog[id];
  }
  [[nodiscard]] const std::string& name(FrameId id) const { return catalog[catalog[id].name]; }

  /// The frames that have a self value in an event, by rising id.
  [[nodiscard]] std::vector<std::pair<FrameId, Weight>> self_weights(std::size_t event) const;

  /// Whether any of its frames or groups shows where the kernel lies.
  [[nodiscard]] bool has_kernel_addresses() const;
  /// The first event that has selected samples, which views of a single event show.
  [[nodiscard]] std::size_t main_event() const;
  /// A group's values, for a label: "worker-1".
  [[nodiscard]] std::string label(const Group& group) const;
};

/// Adds a finding if no selected sample has a stack.
void warn_unless_stacks(Profile& profile);

/// Half the width of the 95% confidence interval (Wilson's) of a share from 0 to 1.
[[nodiscard]] double sampling_error(double share, double effective_samples);

/// "4.20 s" for a clock, "1,234,567 events" otherwise.
[[nodiscard]] std::string period_text(const EventSummary& event, std::uint64_t period);

}  // namespace hodo::profile
