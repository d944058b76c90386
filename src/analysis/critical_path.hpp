#pragma once

#include "profile/waits.hpp"
#include "replay/history/time_ranges.hpp"
#include "store/code.hpp"

namespace hodo::analysis {

/// A stretch for which a thread was blocked or only ready.
struct PathLink {
  Tid tid = no_tid;
  Tid waker = no_tid;
  Timestamp start{};
  Timestamp end{};
  perfdata::WaitCause cause{};
  const store::Function* function = nullptr;
};

/// Goes back from the end of the thread `command`, or without that, from the one that ran last. At each wait that a
/// recorded thread ended, it goes on in that thread, and at a thread's start, in the one that started it. Time
/// that was not `recorded` is left out.
[[nodiscard]] std::vector<profile::PathStep> critical_path(std::span<const replay::TimeRange> recorded,
                                                           std::vector<PathLink> links,
                                                           std::span<const store::ThreadTime> threads, Tid command);

}  // namespace hodo::analysis
