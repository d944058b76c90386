#pragma once

#include "replay/history/wait_finder.hpp"
#include "replay/scan/filter.hpp"
#include "store/thread_time.hpp"

namespace hodo::replay {

/// Sums the time for which each thread ran, was ready and was blocked, as far as a filter selects it. Filters by
/// function and binary do not apply.
class ThreadTimer {
 public:
  ThreadTimer(const History& history, Filter filter) : history_{history}, filter_{std::move(filter)} {}

  void add_run(const ThreadSpan& span, std::uint32_t thread, Timestamp start, Timestamp end, Cpu cpu,
               std::uint32_t region);
  void add_wait(const Wait& wait);
  /// Longest first. Those with no selected time are left out.
  [[nodiscard]] std::vector<store::ThreadTime> by_thread(std::span<const ThreadSpan> spans) const;
  [[nodiscard]] store::AllThreadsTime sum(std::size_t thread_count) const;

 private:
  struct Sums {
    std::uint64_t running_ns = 0;
    std::uint64_t blocked_ns = 0;
    std::uint64_t runnable_ns = 0;
    std::uint64_t preempted_ns = 0;
    std::uint64_t waits = 0;
  };

  [[nodiscard]] Sums& sums_of(std::uint32_t thread);
  /// `context` has all but the thread's name and the time.
  [[nodiscard]] std::uint64_t selected_ns(Sample context, Timestamp named_at, Timestamp start, Timestamp end);

  const History& history_;
  Filter filter_;
  std::vector<Sums> sums_;
};

}  // namespace hodo::replay
