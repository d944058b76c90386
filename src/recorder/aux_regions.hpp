#pragma once

#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/ids.hpp"

namespace hodo::recorder {

/// Regions in a recording with a trace. The trail is on CLOCK_MONOTONIC, the trace on the TSC, and the records on
/// perf's own clock. The first is slewed against the others, so it is measured against the TSC anew in every round.
class TraceRegions {
 public:
  /// Takes the body of the TIME_CONV record.
  void set_conversion(Bytes body);
  /// Nothing without that record.
  [[nodiscard]] std::optional<Timestamp> monotonic_time_of(Timestamp time) const;
  void begin_round();
  /// For a time in the last round.
  [[nodiscard]] Timestamp recorded_time_of(Timestamp monotonic) const;

 private:
  struct Reading {
    std::uint64_t tsc = 0;
    std::uint64_t monotonic_ns = 0;
  };
  struct Conversion {
    std::uint64_t shift = 0;
    std::uint64_t mult = 0;
    std::uint64_t zero = 0;
  };

  [[nodiscard]] static Reading read_clocks();
  [[nodiscard]] std::uint64_t time_at(std::uint64_t tsc) const;

  double ticks_a_nanosecond_ = 1;
  Reading last_ = read_clocks();
  Conversion conversion_;
};

}  // namespace hodo::recorder
