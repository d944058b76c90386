#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "perfdata/events.hpp"

namespace hodo::store {

/// The names of what stands in for samples that were not taken.
inline constexpr std::string_view unsampled_name = "[unsampled]";
inline constexpr std::string_view unsampled_kernel_name = "[unsampled: kernel]";

/// One event's samples, checked against a figure that was measured another way. All are in the event's unit.
struct Book {
  struct Command {
    std::string name;  ///< Of its threads, when they ended.
    std::uint64_t sampled = 0;
    std::uint64_t missing = 0;
  };

  perfdata::EventId event{};
  std::uint64_t measured = 0;
  std::uint64_t sampled = 0;
  std::uint64_t in_kernel = 0;  ///< Of what is missing, the kernel's time, which the recorder could not sample.
  bool is_shown = false;        ///< So much is missing that it has rows of its own.
  bool is_doubtful =
      false;  ///< The samples differ from the measurement by more than their spacing and `in_kernel` explain.
  std::uint64_t short_threads = 0;   ///< Those that ended with no sample.
  bool seeks_short_threads = false;  ///< It was recorded with --short-threads.
  std::uint64_t at_thread_ends = 0;  ///< Of what is missing, what threads may have done after their last samples.
  std::vector<Command> commands;     ///< The largest first.
  std::string detached;              ///< The programs that the kernel would not let us follow.

  [[nodiscard]] std::uint64_t missing() const { return measured - std::min(measured, sampled); }
  [[nodiscard]] std::int64_t unexplained() const { return static_cast<std::int64_t>(measured - sampled); }
};

}  // namespace hodo::store
