// `hodo stat` as a library call.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "counting/subject.hpp"
#include "kernel/attendant.hpp"
#include "results/result.hpp"

namespace hodo::counting {

struct StatRequest {
  using Duration = std::chrono::nanoseconds;

  Subject subject;
  Breakdown breakdown = Breakdown::none;
  bool inherit = true;
  bool waits_for_children = false;      ///< Those of the command that outlive it.
  bool takes_earlier_children = false;  ///< Those that the processes have when we attach.
  std::optional<Duration> delay;
  std::optional<Duration> duration;  ///< A command that is still running then is terminated.
  std::optional<Duration> interval;
  std::optional<std::uint64_t> interval_count;
  std::optional<Duration> turn_length;  ///< If set, metric groups take turns even when they would fit at once.
  std::uint64_t repeats = 1;
  kernel::ChildOptions child;
  std::vector<int> thread_cpus;  ///< For the threads of each of the command's processes, in order of creation.
  std::string shell_before;      ///< Run before each repeat, and not counted.
  std::string shell_after;
  JobRank job;
  kernel::Attendant* attendant = nullptr;  ///< Opened for each run.
  /// Gets each interval as it ends. Without it they are kept in the result.
  std::function<void(const results::Interval&)> on_interval;
  /// Called before each of several repeats.
  std::function<void()> before_run;
};

/// Measures until the command or the processes end, the time is up, or SIGINT, SIGTERM or SIGHUP arrives.
[[nodiscard]] results::StatResult run_stat(const EventSet& set, const StatRequest& request,
                                           const Driver& driver = kernel_driver());

}  // namespace hodo::counting
