#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.hpp"
#include "events/resolver.hpp"
#include "metrics/formula.hpp"

namespace hodo::metrics {

/// The variable that holds the measured time, in seconds.
inline constexpr std::string_view time_variable = "time";
/// Those that have values only in a region.
inline constexpr std::string_view calls_variable = "calls";
inline constexpr std::string_view items_variable = "items";

struct MetricValue {
  std::optional<double> value;
  std::string reason;         ///< Why there is no value.
  bool out_of_range = false;  ///< An impossible value, such as a share of 104%. It is not clamped.
};

struct Metric {
  std::string name;
  std::string unit;
  std::string description;
  /// In a Group, its variables are the names of the group's events and `time`. So `formula.text()`
  /// can be saved with the counts, and evaluated later on their sums.
  Formula formula;
  bool is_share = false;  ///< Valid only from 0 to 100.

  /// The names of the events it needs, which should be counted at the same time.
  [[nodiscard]] std::vector<std::string> operands() const;

  /// `count_of` gives an event's count, times its scale, by name; nothing when it was not counted.
  [[nodiscard]] MetricValue evaluate(const Formula::Lookup& count_of, double seconds) const;
};

/// Events and the metrics made from them, resolved for one machine.
struct Group {
  std::string name;
  std::string summary;
  std::string explanation;
  /// Names are unique. An event that does not resolve is here too, as unsupported with the cause.
  std::vector<events::EncodedEvent> events;
  std::vector<Metric> metrics;
  /// What the user should know about the results, such as that they cover one core type only.
  Ledger ledger;
};

/// What `-M` takes: the path of a group file or of Intel's metrics JSON, the name of a group, or
/// the name of one of Intel's metrics or metric groups. Throws Error, with suggestions, when this
/// CPU has no such group or its file is faulty.
[[nodiscard]] Group load_group(std::string_view name_or_path, const events::Resolver& resolver);

}  // namespace hodo::metrics
