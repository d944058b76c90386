#include "recorder/aux_regions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/core/clock.hpp"
#include "base/io/procfs.hpp"
#include "recorder/aux_capture.hpp"

namespace hodo::recorder {
namespace {

double signed_difference(std::uint64_t a, std::uint64_t b) {
  return static_cast<double>(static_cast<std::int64_t>(a - b));
}

}  // namespace

/// The best of a few, since any one may be interrupted.
TraceRegions::Reading TraceRegions::read_clocks() {
  const auto offset = clock_offset_ns(CLOCK_MONOTONIC);
  Reading best;
  std::uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t before = read_tsc();
    const std::uint64_t now = monotonic_ns() - offset;
    const std::uint64_t taken = read_tsc() - before;
    if (taken <= least) best = {before + taken / 2, now};
    least = std::min(least, taken);
  }
  return best;
}

void TraceRegions::set_conversion(Bytes body) { conversion_ = Cursor{body}.read<Conversion>(); }

std::uint64_t TraceRegions::time_at(std::uint64_t tsc) const {
  return conversion_.zero + static_cast<std::uint64_t>(Uint128{tsc} * conversion_.mult >> conversion_.shift);
}

std::optional<Timestamp> TraceRegions::monotonic_time_of(Timestamp time) const {
  if (conversion_.mult == 0) return std::nullopt;
  return Timestamp{raw(time) - time_at(last_.tsc) + last_.monotonic_ns};
}

void TraceRegions::begin_round() {
  const Reading before = std::exchange(last_, read_clocks());
  ticks_a_nanosecond_ = signed_difference(last_.tsc, before.tsc) /
                        std::max(signed_difference(last_.monotonic_ns, before.monotonic_ns), 1.0);
}

Timestamp TraceRegions::recorded_time_of(Timestamp monotonic) const {
  if (conversion_.mult == 0) return monotonic;  // The trace then has no times, but the calls keep their lengths.
  const double ticks = signed_difference(raw(monotonic), last_.monotonic_ns) * ticks_a_nanosecond_;
  return Timestamp{time_at(last_.tsc + static_cast<std::uint64_t>(std::llround(ticks)))};
}

}  // namespace hodo::recorder
