#pragma once

#include <vector>

#include "perfdata/recording.hpp"
#include "replay/history/time_ranges.hpp"
#include "replay/history/vocabulary.hpp"
#include "replay/scan/query.hpp"

namespace hodo::replay {

/// The user's filter, ready to be applied. Each worker needs its own copy, as verdicts on names are remembered.
class Filter {
 public:
  /// Throws UsageError for a bad time, and Error for a region or an event that the recording lacks.
  Filter(FilterOptions options, const perfdata::Recording& recording, std::span<const Event* const> events);

  [[nodiscard]] bool accepts_all() const { return accepts_all_; }
  [[nodiscard]] bool accepts(const Event& event) const { return events_[raw(event.id)]; }
  /// Of an event that it accepts.
  [[nodiscard]] bool accepts(const Sample& sample) {
    return accepts_all_ || (accepts_context(sample) && accepts(*sample.leaf.location->function));
  }
  /// All but the sample's function.
  [[nodiscard]] bool accepts_context(const Sample& sample) {
    return overlaps(sample.time, sample.time) && accepts_at_any_time(sample);
  }
  [[nodiscard]] bool accepts_at_any_time(const Sample& sample);
  [[nodiscard]] bool accepts(const Function& function);
  /// The same by its demangled name.
  [[nodiscard]] bool accepts(const std::string& function, const Module& module) const;

  // For a source that gives long stretches at once, and must know where to cut them.
  [[nodiscard]] bool accepts_all_functions() const { return options_.symbols.empty() && options_.dsos.empty(); }
  [[nodiscard]] bool names_regions() const { return !regions_.empty(); }
  /// In order and apart. Empty for all time.
  [[nodiscard]] std::span<const TimeRange> times() const { return times_; }

  [[nodiscard]] bool accepts(const store::Gap& gap) const;
  /// What a thread did in that time, from the region that it began in.
  [[nodiscard]] bool accepts(const store::CallingThread& thread, Timestamp start, Timestamp end,
                             std::uint32_t region) const;
  [[nodiscard]] bool is_long_enough(std::uint64_t call_ns) const { return call_ns >= options_.least_call_ns; }

 private:
  enum class Verdict : std::uint8_t { unknown, no, yes };

  template <class Decide>
  static bool remembered(std::vector<Verdict>& verdicts, std::size_t id, Decide decide);
  [[nodiscard]] bool accepts_ids(Pid pid, Tid tid) const;
  [[nodiscard]] bool overlaps(Timestamp start, Timestamp end) const;

  FilterOptions options_;
  bool accepts_all_;
  std::vector<bool> events_;
  std::vector<TimeRange> times_;
  std::vector<std::uint32_t> regions_;  ///< The numbers of the wanted ones.
  std::vector<Verdict> by_comm_;
  std::vector<Verdict> by_function_;
};

}  // namespace hodo::replay
