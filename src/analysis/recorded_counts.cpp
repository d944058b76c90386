#include "analysis/recorded_counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/core/arithmetic.hpp"

namespace hodo::analysis {
namespace {

struct StatRecord {
  std::uint64_t id;
  std::int32_t cpu, thread;
  std::uint64_t value, enabled_ns, running_ns;
};

/// By event, CPU and thread. Each interval repeats the totals so far.
using Totals = std::map<std::tuple<perfdata::EventId, std::int32_t, std::int32_t>, StatRecord>;

results::Values values_of(const perfdata::Recording& recording, const Totals& totals, const Totals& before = {}) {
  std::vector<std::optional<results::Amount>> sums(recording.events().all().size());
  for (const auto& [key, now] : totals) {
    const StatRecord earlier = before.contains(key) ? before.at(key) : StatRecord{};
    auto& sum = sums[raw(std::get<0>(key))];
    sum = sum.value_or(results::Amount{}) +=
        results::Amount::of(less_by(now.value, earlier.value), less_by(now.enabled_ns, earlier.enabled_ns),
                            less_by(now.running_ns, earlier.running_ns));
  }
  results::Values values;
  for (const perfdata::Event& event : recording.events().all()) {
    results::Count& count = values.counts.emplace_back(results::Count{.event = event.name,
                                                                      .unit = event.is_clock() ? "ns" : event.unit,
                                                                      .scale = event.is_clock() ? 1 : event.scale});
    count.status = results::Status::unsupported;
    count.reason = "the file has no count of it";
    const bool has_counted = std::ranges::any_of(totals, [&](const auto& entry) {
      return std::get<0>(entry.first) == event.id && entry.second.enabled_ns != 0;
    });
    if (has_counted) count.set(*sums[raw(event.id)]);
  }
  return values;
}

}  // namespace

bool holds_only_counts(const perfdata::Recording& recording) {
  return recording.index().count(perfdata::record_type::stat) != 0 && recording.index().count(PERF_RECORD_SAMPLE) == 0;
}

results::StatResult read_recorded_counts(const perfdata::Recording& recording) {
  results::StatResult result{.target = fmt::format("'{}'", recording.name())};
  Totals latest;
  Totals at_last_interval;
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment /*moment*/) {
    Cursor body{record.body};
    if (record.header.type == perfdata::record_type::stat_round) {
      const auto [is_final, end_ns] = body.read<std::array<std::uint64_t, 2>>();
      if (is_final == 0)
        result.intervals.push_back({end_ns, less_by(end_ns, result.elapsed_ns),
                                    values_of(recording, latest, std::exchange(at_last_interval, latest))});
      result.elapsed_ns = std::max(result.elapsed_ns, end_ns);
    }
    if (record.header.type != perfdata::record_type::stat || record.body.size() < sizeof(StatRecord)) return;
    const auto stat = body.read<StatRecord>();
    if (const perfdata::Event* event = recording.events().with_sample_id(stat.id))
      latest[{event->id, stat.cpu, stat.thread}] = stat;
  });
  result.values = values_of(recording, latest);
  if (!recording.complete())
    result.ledger.add({"damaged",
                       "'{subject}' is damaged or unfinished, so its counts may be partial",
                       "copy or record it again",
                       {.subject = recording.name()}});
  return result;
}

}  // namespace hodo::analysis
