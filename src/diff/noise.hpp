#pragma once

#include <string_view>
#include <vector>

// Whether a difference between two sets of runs is more than noise. docs/diff.md explains the model.

namespace hodo::diff {

/// The chance that a comparison of unchanged runs finds any significant row.
inline constexpr double false_alarm_rate = 0.04;

/// One quantity in one run.
struct Reading {
  double value = 0;
  double variance = 0;  ///< That comes of how it was measured: sampling, or counting part of the time.
};

struct Series {
  std::vector<Reading> before;
  std::vector<Reading> after;
};

/// The standard deviation from one run to the next that is assumed until runs show their own.
struct Noise {
  double relative = 0;
  double absolute = 0;
};

/// What an event's count depends on, besides the program.
enum class Nature {
  work,        ///< Nothing: instructions, branches, page faults, system calls.
  speed,       ///< The state of the machine: CPU time, cycles, cache misses.
  scheduling,  ///< What else is running: wall-clock time, context switches.
};

[[nodiscard]] Nature nature_of(std::string_view event);
/// For a whole run.
[[nodiscard]] double assumed_relative_noise(Nature nature);

struct Verdict {
  double change = 0;  ///< Of the means.
  double margin = 0;  ///< The largest change that noise explains.

  [[nodiscard]] bool is_significant() const { return change > margin || -change > margin; }
};

[[nodiscard]] double mean_of(const std::vector<Reading>& readings);

/// Both sides need a run. `alpha` is the chance of calling an unchanged quantity changed.
[[nodiscard]] Verdict judge(const Series& series, Noise assumed, double alpha);

}  // namespace hodo::diff
