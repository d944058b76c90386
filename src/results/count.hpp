// Values that say how far they can be trusted.
#pragma once

#include <cstdint>
#include <hodo/count_status.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/spread.hpp"

namespace hodo::results {

using Status = CountStatus;

/// "counted", "estimated", "not-scheduled" or "unsupported".
[[nodiscard]] std::string_view status_name(Status status);

/// A counter's reading over some time, or the sum of several.
struct Amount {
  std::uint64_t raw = 0;       ///< What was really counted.
  std::uint64_t estimate = 0;  ///< `raw`, scaled up to the time enabled.
  std::uint64_t time_enabled_ns = 0;
  std::uint64_t time_running_ns = 0;

  [[nodiscard]] static Amount of(std::uint64_t raw, std::uint64_t time_enabled_ns, std::uint64_t time_running_ns);
  /// Each part keeps its own scaling. A part that never ran is taken to be like the others.
  Amount& operator+=(const Amount& other);
  /// A thread that did not run at all has an exact count of 0.
  [[nodiscard]] Status status() const;
  /// The share of the time that was really counted, from 0 to 1.
  [[nodiscard]] double coverage() const;
};

/// What one core type of a hybrid CPU contributed.
struct CountPart {
  std::string pmu;
  Amount amount;
};

struct Count {
  std::string event;  ///< As typed.
  std::string group;  ///< The metric group that asked for it, if any.
  std::string unit;
  double scale = 1;  ///< Units for each count, as the kernel advertises for energy and traffic.
  Status status = Status::not_scheduled;
  Amount amount;
  std::string reason;        ///< Why there is no value.
  bool socket_wide = false;  ///< Covers whole sockets, whichever process caused it.
  bool user_only = false;    ///< The kernel's share was left out for want of privilege.
  std::vector<CountPart> parts;
  std::vector<Spread> spreads;

  /// Sets the amount, and the status and reason that follow from it.
  void set(const Amount& measured);
  /// Adds the same event's count from another thread, run or rank.
  void add(const Count& other);
  [[nodiscard]] bool has_value() const { return status == Status::counted || status == Status::estimated; }
  /// In `unit`s.
  [[nodiscard]] std::optional<double> value() const;
  /// For each of that many calls or items; nothing if there are none.
  [[nodiscard]] std::optional<double> per(std::uint64_t divisor) const;
};

struct MetricValue {
  std::string name;
  std::string group;
  std::string unit;
  std::optional<double> value;
  std::string reason;         ///< Why there is no value.
  double coverage = 1;        ///< The least of its operands'; below 1 it is an estimate.
  bool out_of_range = false;  ///< An impossible value, such as a share of 130%; it is not clamped.
  std::string first_operand;  ///< The event beside which perf's CSV shows it. Not saved.
  std::vector<Spread> spreads;
};

/// Everything known of one thread, CPU, interval, region or whole run.
struct Values {
  std::vector<Count> counts;
  std::vector<MetricValue> metrics;
};

}  // namespace hodo::results
