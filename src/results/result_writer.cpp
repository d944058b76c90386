#include "results/result_json.hpp"

namespace hodo::results {
namespace {

constexpr std::size_t result_line_depth = 2;

template <class Item, class Write>
void write_objects(JsonWriter& json, std::string_view name, const std::vector<Item>& items, Write write) {
  json.begin_array(name);
  for (const Item& item : items) {
    json.begin_object();
    write(json, item);
    json.end();
  }
  json.end();
}

template <class Item, class Write>
void write_objects_if_any(JsonWriter& json, std::string_view name, const std::vector<Item>& items, Write write) {
  if (!items.empty()) write_objects(json, name, items, write);
}

template <class Item>
void write_list(JsonWriter& json, std::string_view name, const std::vector<Item>& items) {
  json.begin_array(name);
  for (const Item& item : items) json.value(item);
  json.end();
}

void write_text_if_any(JsonWriter& json, std::string_view name, const std::string& text) {
  if (!text.empty()) json.field(name, text);
}

void write_raw_and_times(JsonWriter& json, const Amount& amount) {
  json.field("raw", amount.raw);
  json.field("time_enabled_ns", amount.time_enabled_ns).field("time_running_ns", amount.time_running_ns);
}

void write_count(JsonWriter& json, const Count& count) {
  json.field("event", count.event).field("status", status_name(count.status));
  if (count.has_value() && count.scale == 1) {
    json.field("value", count.amount.estimate);
  } else {
    json.field("value", count.value());
  }
  json.field("unit", count.unit);
  json.field("raw", count.has_value() ? std::optional{count.amount.raw} : std::nullopt);
  json.field("time_enabled_ns", count.amount.time_enabled_ns).field("time_running_ns", count.amount.time_running_ns);
  json.field("coverage", count.has_value() ? count.amount.coverage() : 0.0);
  write_text_if_any(json, "group", count.group);
  write_text_if_any(json, "reason", count.reason);
  if (count.scale != 1) json.field("scale", count.scale).field("estimate", count.amount.estimate);
  if (count.socket_wide) json.field("socket_wide", true);
  if (count.user_only) json.field("user_only", true);
  write_objects_if_any(json, "parts", count.parts, [](JsonWriter& into, const CountPart& part) {
    into.field("pmu", part.pmu).field("estimate", part.amount.estimate);
    write_raw_and_times(into, part.amount);
  });
  write_spreads(json, count.spreads);
}

void write_metric(JsonWriter& json, const MetricValue& metric) {
  json.field("name", metric.name).field("value", metric.value).field("unit", metric.unit);
  json.field("coverage", metric.value ? metric.coverage : 0.0);
  write_text_if_any(json, "group", metric.group);
  write_text_if_any(json, "reason", metric.reason);
  if (metric.out_of_range) json.field("out_of_range", true);
  write_spreads(json, metric.spreads);
}

void write_row(JsonWriter& json, const Row& row) {
  json.field("label", row.label);
  if (row.thread) json.field("thread", row.thread);
  if (row.cpu) json.field("cpu", row.cpu);
  if (row.core) json.field("core", row.core);
  if (row.socket) json.field("socket", row.socket);
  if (row.rank) json.field("rank", row.rank);
  if (row.cpus > 0) json.field("cpus", row.cpus);
  write_values(json, row.values);
}

void write_distribution(JsonWriter& json, const Distribution& distribution) {
  json.field("event", distribution.event).field("unit", distribution.unit).field("min", distribution.min);
  json.field("p50", distribution.p50).field("p90", distribution.p90).field("p99", distribution.p99);
  if (distribution.p999) json.field("p999", distribution.p999);
  json.field("max", distribution.max);
  write_objects(json, "buckets", distribution.buckets, [](JsonWriter& into, const Distribution::Bucket& bucket) {
    into.field("low", bucket.low).field("high", bucket.high).field("calls", bucket.calls);
  });
}

void write_region(JsonWriter& json, const Region& region) {
  json.field("name", region.name).field("thread", region.thread).field("thread_name", region.thread_name);
  json.field("pid", region.pid).field("calls", region.calls).field("items", region.items);
  const auto if_timed = [&](std::uint64_t time_ns) {
    return region.has_time() ? std::optional{time_ns} : std::nullopt;
  };
  json.field("time_ns", if_timed(region.time_ns)).field("exclusive_time_ns", if_timed(region.exclusive_time_ns));
  if (region.untimed_calls != 0) json.field("untimed_calls", region.untimed_calls);
  write_spreads(json, region.time_spreads, "time_");
  write_objects(json, "counts", region.values.counts, [&](JsonWriter& into, const Count& count) {
    write_count(into, count);
    into.field("per_call", count.per(region.calls)).field("per_item", count.per(region.items));
  });
  write_objects(json, "metrics", region.values.metrics, write_metric);
  write_objects_if_any(json, "exclusive_counts", region.exclusive_counts, write_count);
  write_objects_if_any(json, "distributions", region.distributions, write_distribution);
  if (region.first_ns) json.field("first_ns", region.first_ns);
  if (region.run) json.field("run", region.run);
  if (region.wall_ns) json.field("wall_ns", region.wall_ns);
  if (region.thread_number) json.field("thread_number", region.thread_number);
  if (region.idle_calls != 0) json.field("idle_calls", region.idle_calls).field("idle_time_ns", region.idle_time_ns);
  write_objects_if_any(json, "idle_counts", region.idle_counts, write_count);
  write_objects_if_any(json, "turns", region.turns, [](JsonWriter& into, const RegionTurn& turn) {
    into.field("calls", turn.calls).field("items", turn.items).field("time_ns", turn.time_ns);
    write_list(into, "events", turn.events);
  });
}

void write_recipe(JsonWriter& json, const MetricRecipe& recipe) {
  json.field("name", recipe.name).field("group", recipe.group).field("formula", recipe.formula);
  json.field("is_share", recipe.is_share);
}

void write_origin(JsonWriter& json, const StatResult& result) {
  write_list(json, "command", result.command);
  write_text_if_any(json, "cgroup", result.cgroup);
  json.field("target", result.target).field("host_wide", result.host_wide).field("host", result.job.host);
  if (result.job.rank) json.field("rank", result.job.rank).field("local_rank", result.job.local_rank);
  if (result.job.size) json.field("job_size", result.job.size);
  json.field("exit_status", result.exit_status).field("elapsed_ns", result.elapsed_ns);
  write_spreads(json, result.elapsed_spreads, "elapsed_");
  json.field("user_ns", result.user_ns).field("system_ns", result.system_ns);
  json.field("max_resident_bytes", result.max_resident_bytes);
}

}  // namespace

void write_spreads(JsonWriter& json, const std::vector<Spread>& spreads, const std::string& prefix) {
  for (const Spread& spread : spreads) {
    json.begin_object(prefix + "over_" + std::string{over_name(spread.over)});
    json.field("count", spread.count).field("sum", spread.sum).field("mean", spread.mean());
    json.field("min", spread.min)
        .field("min_at", spread.min_at)
        .field("max", spread.max)
        .field("max_at", spread.max_at);
    json.field("stddev", spread.standard_deviation());
    if (spread.over != Over::runs) {
      json.field("imbalance", spread.imbalance());
    } else if (const auto margin = spread.margin_95()) {
      json.field("ci95_low", spread.mean() - *margin).field("ci95_high", spread.mean() + *margin);
    }
    json.end();
  }
}

void write_merge_summary(JsonWriter& json, const MergeSummary& merged) {
  write_objects(json, "ranks", merged.ranks, [](JsonWriter& into, const MergeSummary::Member& member) {
    into.field("rank", member.rank).field("host", member.host).field("file", member.file);
    into.field("elapsed_ns", member.elapsed_ns);
  });
  write_list(json, "missing_ranks", merged.missing_ranks);
  write_list(json, "damaged_files", merged.damaged_files);
}

void write_values(JsonWriter& json, const Values& values) {
  write_objects(json, "counts", values.counts, write_count);
  write_objects(json, "metrics", values.metrics, write_metric);
}

ResultJsonStream::ResultJsonStream(TextBuffer& out) : json_{out, result_line_depth} { json_.begin_result(); }

void ResultJsonStream::add(const Interval& interval) {
  if (!std::exchange(in_intervals_, true)) json_.begin_array("intervals");
  json_.begin_object().field("end_ns", interval.end_ns).field("duration_ns", interval.duration_ns);
  write_values(json_, interval.values);
  write_objects_if_any(json_, "rows", interval.rows, write_row);
  write_objects_if_any(json_, "regions", interval.regions, write_region);
  json_.end();
}

void ResultJsonStream::finish(const StatResult& result, const std::function<void(JsonWriter&)>& add_keys) {
  for (const Interval& interval : result.intervals) add(interval);
  if (in_intervals_) json_.end();
  write_origin(json_, result);
  write_values(json_, result.values);
  write_objects_if_any(json_, "rows", result.rows, write_row);
  write_objects_if_any(json_, "runs", result.runs, [](JsonWriter& into, const Run& run) {
    write_values(into.field("elapsed_ns", run.elapsed_ns), run.values);
  });
  if (result.regions) write_objects(json_, "regions", *result.regions, write_region);
  if (const auto& empty = result.empty_region) {
    json_.begin_object("empty_region").field("pair_ns", empty->pair_ns).field("inside_ns", empty->inside_ns).end();
  }
  if (result.was_cut_short) json_.field("cut_short", true);
  if (result.still_measuring) json_.field("still_measuring", true);
  write_objects_if_any(json_, "recipes", result.recipes, write_recipe);
  if (result.merged) write_merge_summary(json_, *result.merged);
  if (add_keys) add_keys(json_);
  json_.end_result(result.ledger);
}

void write_result_json(TextBuffer& out, const StatResult& result) { ResultJsonStream{out}.finish(result); }

}  // namespace hodo::results
