// What the recorder measured beside the samples, and what the samples add up to.
#pragma once

#include <map>
#include <vector>

#include "base/core/clock.hpp"
#include "base/core/weight.hpp"
#include "replay/books/thread_lives.hpp"

namespace hodo::replay {

struct Measurements {
  /// In place of a founder.
  static constexpr Tid all_threads{0};
  static constexpr Tid whole_cpus{-1};

  /// By event and by founder, what was counted in that thread and all that it started.
  std::map<EventId, std::map<Tid, std::uint64_t>> counts;
  Timestamp start{};
  Timestamp end{};
  CpuTime cpu_time;  ///< 0 if it would be of other work than the counts are.
  bool cpu_time_is_exact = false;
  std::uint64_t tick_ns = 0;
  std::uint64_t stolen_ns = 0;
  bool kernel_was_withheld = false;

  /// Without counts for another tool's recording, or one that was not finished.
  [[nodiscard]] static Measurements of(const perfdata::Recording& recording);
};

/// For each event, the samples of each phase of a life, and after those the samples of unknown threads.
[[nodiscard]] std::vector<std::vector<Weight>> sum_samples(const perfdata::Recording& recording,
                                                           const Measurements& measurements, const ThreadLives& lives,
                                                           unsigned workers);

}  // namespace hodo::replay
