#include "analysis/recorded_counts.hpp"

#include <fmt/format.h>

#include <map>

namespace hodo::analysis {
namespace {

struct StatRecord {
  std::uint64_t id;
  std::int32_t cpu, thread;
  std::uint64_t value, enabled_ns, running_ns;
};

}  // namespace

bool holds_only_counts(const perfdata::Recording& recording) {
  return recording.index().count(perfdata::record_type::stat) != 0 && recording.index().count(PERF_RECORD_SAMPLE) == 0;
}

results::StatResult read_recorded_counts(const perfdata::Recording& recording) {
  results::StatResult result{.target = fmt::format("'{}'", recording.name())};
  // Each interval repeats the totals so far.
  std::map<std::tuple<perfdata::EventId, std::int32_t, std::int32_t>, results::Amount> latest;
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment /*moment*/) {
    Cursor body{record.body};
    if (record.header.type == perfdata::record_type::stat_round)
      result.elapsed_ns = std::max(result.elapsed_ns, body.read<std::array<std::uint64_t, 2>>()[1]);
    if (record.header.type != perfdata::record_type::stat || record.body.size() < sizeof(StatRecord)) return;
    const auto stat = body.read<StatRecord>();
    if (const perfdata::Event* event = recording.events().with_sample_id(stat.id))
      latest[{event->id, stat.cpu, stat.thread}] = results::Amount::of(stat.value, stat.enabled_ns, stat.running_ns);
  });
  std::vector<std::optional<results::Amount>> sums(recording.events().all().size());
  for (const auto& [key, amount] : latest) {
    auto& sum = sums[raw(std::get<0>(key))];
    sum = sum.value_or(results::Amount{}) += amount;
  }
  for (const perfdata::Event& event : recording.events().all()) {
    results::Count& count =
        result.values.counts.emplace_back(results::Count{.event = event.name,
                                                         .unit = event.is_clock() ? "ns" : event.unit,
                                                         .scale = event.is_clock() ? 1 : event.scale});
    count.status = results::Status::unsupported;
    count.reason = "the file has no count of it";
    if (const auto& sum = sums[raw(event.id)]; sum && sum->time_enabled_ns != 0) count.set(*sum);
  }
  if (!recording.complete())
    result.ledger.add({"damaged",
                       "'{subject}' is damaged or unfinished, so its counts may be partial",
                       "copy or record it again",
                       {.subject = recording.name()}});
  return result;
}

}  // namespace hodo::analysis
