#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "replay/resolve/columns.hpp"
#include "store/sinks.hpp"

namespace hodo::replay {

/// Which samples the user wants. An empty list accepts all. A text may be one name, or several with commas between.
struct FilterOptions {
  std::vector<std::string> comms;
  std::vector<std::string> dsos;
  std::vector<std::string> symbols;
  std::vector<std::string> regions;
  std::vector<int> pids;
  std::vector<int> tids;
  std::vector<int> cpus;
  /// perf's forms, several separated by spaces: "START,STOP" in seconds, either optional; "10%/2"; "0%-10%".
  std::string time;
  /// That event and its companions. An exact name wins; otherwise "cycles" also means "cycles:u" and
  /// "cycles/period=9/".
  std::string event;
  std::uint64_t least_call_ns = 0;

  /// "--comms cc1 --time 10%/2". The event is left out.
  [[nodiscard]] std::string as_flags() const;
  /// Whether it accepts every sample of the events that it chooses.
  [[nodiscard]] bool empty() const { return comms.empty() && dsos.empty() && symbols.empty() && !needs_context(); }
  [[nodiscard]] bool needs_context() const {
    return !(regions.empty() && pids.empty() && tids.empty() && cpus.empty() && time.empty());
  }
};

/// What a reader wants of a recording. The scan decides from it what may be summed, skipped or read in parallel.
struct Query {
  /// Which of the samples that the filter rejects are given all the same, as not selected.
  enum class Keep : std::uint8_t {
    none,
    callers,  ///< Those that are rejected for their own function alone, and have a wanted one on their stack.
    all,
  };

  Columns columns;
  FilterOptions filter;
  Keep rejected = Keep::none;
  bool by_time = false;
  /// The reader wants only waits or calls. It cannot go with `by_time`.
  bool skips_samples = false;
  /// Each entry of a branch stack is a sample of period 1 at its target, as in perf.
  bool counts_branches = false;
  /// A sample weighs its latency, or 1 if it has none, in place of its period, as in `perf mem report`.
  bool weighs_latency = false;
  /// The sinks gain from SampleRuns.
  bool takes_runs = false;
};

/// Where a scan's yield goes.
struct Reader {
  /// One for each of the session's workers, or one alone, which in a scan by time gets every sample in order.
  /// With none, no samples are read; unless calls are wanted, a trace is then counted exactly.
  std::span<store::SampleSink* const> sinks;
  /// In a scan by time, gets what the sinks made of each batch: in order, and one call at a time.
  std::function<void(std::string_view)> take_batch{};
  /// If set, gets the calls of sources that know them.
  store::CallSink* calls = nullptr;
};

}  // namespace hodo::replay
