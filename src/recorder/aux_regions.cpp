#include "recorder/aux_regions.hpp"

#include <algorithm>
#include <cmath>

#include "base/core/clock.hpp"
#include "base/io/procfs.hpp"
#include "recorder/aux_capture.hpp"

namespace hodo::recorder {
namespace {

double signed_difference(std::uint64_t a, std::uint64_t b) {
  return static_cast<double>(static_cast<std::int64_t>(a - b));
}

}  // namespace

TraceRegions::TraceRegions(const perfdata::Preamble::Attr& event)
    : sideband_{event.attr, event.ids.empty() ? 0 : event.ids.front()} {}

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

std::optional<Timestamp> TraceRegions::monotonic_time_of(Timestamp time) const {
  if (conversion_.mult == 0) return std::nullopt;
  const auto then = static_cast<std::uint64_t>(Uint128{last_.tsc} * conversion_.mult >> conversion_.shift);
  return Timestamp{raw(time) - (conversion_.zero + then) + last_.monotonic_ns};
}

void TraceRegions::put_changes(regions::TrailReader& trail, perfdata::ByteBuilder& out) {
  const Reading before = std::exchange(last_, read_clocks());
  const double ticks_a_nanosecond = signed_difference(last_.tsc, before.tsc) /
                                    std::max(signed_difference(last_.monotonic_ns, before.monotonic_ns), 1.0);
  std::vector<perfdata::RegionChange> changes;
  trail.take_steps([&](Tid thread, std::span<const regions::TrailReader::Step> steps) {
    changes.clear();
    for (const auto& [time, region] : steps) {
      const double ticks = signed_difference(raw(time), last_.monotonic_ns) * ticks_a_nanosecond;
      changes.push_back({last_.tsc + static_cast<std::uint64_t>(std::llround(ticks)), region});
    }
    sideband_.put_region_changes(out, thread, changes);
  });
}

}  // namespace hodo::recorder
