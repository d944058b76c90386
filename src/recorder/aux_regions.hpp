#pragma once

#include <optional>

#include "perfdata/write/sideband.hpp"
#include "regions/trail/trail_reader.hpp"

namespace hodo::recorder {

/// Regions in a recording with a trace. The trail is on CLOCK_MONOTONIC, the trace on the TSC, and the records on
/// perf's own clock. The first is slewed against the others, so it is measured against the TSC anew in every round.
class TraceRegions {
 public:
  /// `event` is the recording's first.
  explicit TraceRegions(const perfdata::Preamble::Attr& event);

  /// Takes the body of the TIME_CONV record.
  void set_conversion(Bytes body);
  /// Nothing without that record.
  [[nodiscard]] std::optional<Timestamp> monotonic_time_of(Timestamp time) const;
  /// Appends records of the changes of region since the last call.
  void put_changes(regions::TrailReader& trail, perfdata::ByteBuilder& out);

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

  perfdata::Sideband sideband_;
  Reading last_ = read_clocks();
  Conversion conversion_;
};

}  // namespace hodo::recorder
