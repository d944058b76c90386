// What `hodo stat` measures and saves, as a plain value. docs/counting.md gives its JSON form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/rank.hpp"
#include "base/ledger.hpp"
#include "results/count.hpp"

namespace hodo::results {

/// One thread, CPU, core, socket or rank. Only the ids that apply are set.
struct Row {
  std::string label;  ///< As perf writes it: "worker-1234", "CPU3", "S0-D0-C1", "S0".
  std::optional<int> thread;
  std::optional<int> cpu;
  std::optional<int> core;
  std::optional<int> socket;
  std::optional<std::uint64_t> rank;
  std::uint64_t cpus = 0;  ///< How many CPUs it sums.
  Values values;
};

/// One of several repeats.
struct Run {
  std::uint64_t elapsed_ns = 0;
  Values values;
};

/// How one quantity varies from call to call of a region.
struct Distribution {
  struct Bucket {
    std::uint64_t low = 0;
    std::uint64_t high = 0;  ///< Inclusive.
    std::uint64_t calls = 0;
  };
  std::string event;  ///< An event, or "time".
  std::string unit;
  std::uint64_t min = 0;
  std::uint64_t p50 = 0;
  std::uint64_t p90 = 0;
  std::uint64_t p99 = 0;
  std::uint64_t max = 0;
  std::vector<Bucket> buckets;        ///< Those that are not empty, in rising order.
  std::optional<std::uint64_t> p999;  ///< The 99.9th percentile. Results of the first release lack it.
};

/// A region's share of one set of events that took turns with others.
struct RegionTurn {
  std::uint64_t calls = 0;
  std::uint64_t items = 0;
  std::uint64_t time_ns = 0;
  std::vector<std::string> events;
};

/// What one pair of markers costs, and how much of that lands in the region's own time.
struct EmptyRegion {
  double pair_ns = 0;
  double inside_ns = 0;
};

/// The calls and items of a mean run, before rounding.
struct MeanWork {
  double calls = 0;
  double items = 0;
};

/// One region in one thread. The time and `values` are inclusive.
struct Region {
  std::string name;
  std::optional<int> thread;  ///< Nothing in a sum over threads or ranks.
  std::optional<int> pid;
  std::string thread_name;
  std::uint64_t calls = 0;
  std::uint64_t items = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t exclusive_time_ns = 0;
  std::vector<Spread> time_spreads;
  Values values;
  std::vector<Count> exclusive_counts;
  std::vector<Distribution> distributions;
  std::optional<std::uint64_t> thread_number;  ///< Within its process, in order of first marker.
  std::uint64_t idle_calls = 0;                ///< Those with zero items, if kept apart from all the above.
  std::uint64_t idle_time_ns = 0;
  std::vector<Count> idle_counts;
  std::vector<RegionTurn> turns;          ///< Empty unless there were several.
  std::optional<std::uint64_t> first_ns;  ///< When the thread first came to it, from the start of measuring.
  std::optional<std::uint64_t> run;       ///< With repeats, an index of the result's `runs`.
  /// In a sum, the wall-clock time that its rates are over. Threads that work side by side do not add to it.
  std::optional<std::uint64_t> wall_ns;
  std::optional<MeanWork> mean_work;  ///< Set if the figures are means over repeats.
  /// Those of `calls` whose ends no probe saw. Times and counts are scaled up from the others.
  std::uint64_t untimed_calls = 0;

  [[nodiscard]] bool has_time() const { return untimed_calls == 0 || untimed_calls < calls; }
  [[nodiscard]] std::uint64_t rate_time_ns() const { return wall_ns.value_or(time_ns); }
};

/// One step of a timeline, holding that step's counts only.
struct Interval {
  std::uint64_t end_ns = 0;  ///< From the start of the run.
  std::uint64_t duration_ns = 0;
  Values values;
  std::vector<Row> rows;
  std::vector<Region> regions;  ///< The calls that ended in it, summed over threads.
};

/// A metric's recipe, saved so that `hodo merge` can evaluate it on summed counts.
struct MetricRecipe {
  std::string name;
  std::string group;
  std::string formula;  ///< Over `time` and the events of the same group.
  bool is_share = false;
};

/// The ranks that `hodo merge` joined, and those it could not.
struct MergeSummary {
  struct Member {
    std::uint64_t rank = 0;
    std::string host;
    std::string file;
    std::uint64_t elapsed_ns = 0;
  };
  std::vector<Member> ranks;
  std::vector<std::uint64_t> missing_ranks;
  std::vector<std::string> damaged_files;
};

struct StatResult {
  std::vector<std::string> command;
  std::string cgroup;
  std::string target;      ///< What was measured, for people: "'make -j8'", "process 1234", "CPUs 0-3".
  bool host_wide = false;  ///< The counts cover whole CPUs or a cgroup, so ranks on one host saw the same.
  JobRank job;
  std::optional<int> exit_status;
  std::uint64_t elapsed_ns = 0;  ///< This and `values` are means if there are `runs`.
  std::vector<Spread> elapsed_spreads;
  std::optional<std::uint64_t> user_ns;
  std::optional<std::uint64_t> system_ns;
  std::optional<std::uint64_t> max_resident_bytes;

  Values values;
  std::vector<Row> rows;
  std::vector<Interval> intervals;
  std::vector<Run> runs;
  std::optional<std::vector<Region>> regions;  ///< Set, though perhaps empty, if regions were asked for.
  std::optional<EmptyRegion> empty_region;
  bool was_cut_short = false;    ///< The time was up while the command still ran.
  bool still_measuring = false;  ///< This is a look at a running program.
  std::vector<MetricRecipe> recipes;
  std::optional<MergeSummary> merged;
  Ledger ledger;
};

}  // namespace hodo::results
