#pragma once

#include <string>
#include <vector>

#include "perfdata/recording.hpp"
#include "replay/sample.hpp"

namespace hodo::replay {

/// Which samples the user wants. An empty list accepts all.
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

  [[nodiscard]] bool empty() const;
};

/// Each worker needs its own copy, as verdicts on names are remembered.
class Filter {
 public:
  /// Throws UsageError for a bad time, and Error for a region that the recording lacks.
  Filter(FilterOptions options, const perfdata::Recording& recording);

  [[nodiscard]] bool accepts(const Sample& sample) { return accepts_all_ || judge(sample); }
  [[nodiscard]] bool accepts_all() const { return accepts_all_; }
  [[nodiscard]] bool accepts_time(Timestamp time) const { return overlaps(time, time); }
  [[nodiscard]] bool overlaps(Timestamp start, Timestamp end) const;
  [[nodiscard]] bool accepts_thread(Pid pid, Tid tid, const Comm& comm) const;
  [[nodiscard]] bool accepts_place(Pid pid, Tid tid, Cpu cpu, Timestamp time) const;
  [[nodiscard]] bool accepts_function(const Function& function) const;

 private:
  enum class Verdict : std::uint8_t { unknown, no, yes };

  bool judge(const Sample& sample);

  FilterOptions options_;
  bool accepts_all_;
  std::vector<std::pair<Timestamp, Timestamp>> times_;  ///< Both ends included.
  std::vector<std::uint32_t> regions_;                  ///< The numbers of the wanted ones.
  std::vector<Verdict> by_comm_;
  std::vector<Verdict> by_function_;
};

}  // namespace hodo::replay
