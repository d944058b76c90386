// Turns a saved result into the tables and plots that html/counts.js draws.

#include <algorithm>

#include "base/core/hash_map.hpp"
#include "base/text/display.hpp"
#include "output/html/html.hpp"
#include "output/html/html_page.hpp"
#include "output/html/page_table.hpp"
#include "results/sums.hpp"

namespace hodo::output {
namespace {

using results::Values;

std::string heading_of(const std::string& name, const std::string& group, const std::string& unit) {
  return (group.empty() ? "" : group + ": ") + name + (unit.empty() ? "" : " [" + unit + "]");
}

/// Nanoseconds are too many digits to read: counts show milliseconds, and single calls microseconds.
struct ShownUnit {
  std::string name;
  double divisor = 1;

  static ShownUnit of_count(const std::string& unit) { return unit == "ns" ? ShownUnit{"ms", 1e6} : ShownUnit{unit}; }
  static ShownUnit of_call(const std::string& unit) { return unit == "ns" ? ShownUnit{"µs", 1e3} : ShownUnit{unit}; }
  [[nodiscard]] std::optional<double> operator()(std::optional<double> value) const {
    return value ? std::optional{*value / divisor} : std::nullopt;
  }
};

std::string trust_text(const results::Count& count) {
  auto text = std::string{results::status_name(count.status)};
  if (count.status == results::Status::estimated)
    text += fmt::format(" from {:.1f}% of the time", 100 * count.amount.coverage());
  if (count.user_only) text += ", user mode only";
  if (count.socket_wide) text += ", socket-wide";
  return count.reason.empty() ? text : text + ": " + count.reason;
}

std::string trust_text(const results::MetricValue& metric) {
  if (!metric.value) return "unavailable: " + metric.reason;
  if (metric.out_of_range) return "outside its valid range";
  return metric.coverage < 1 ? fmt::format("estimated from {:.1f}% of the time", 100 * metric.coverage) : "";
}

void set_spreads(PageTable& table, const std::vector<results::Spread>& spreads, const ShownUnit& shown = {}) {
  for (const auto& spread : spreads) {
    const std::string over{over_name(spread.over)};
    table.set("Least of " + over, shown(spread.min));
    table.set("Mean of " + over, shown(spread.mean()));
    table.set("Most of " + over, shown(spread.max));
  }
}

/// One column for each count and metric. Whatever is not exact is named in the row's notes.
void set_values(PageTable& table, const Values& values) {
  std::string notes;
  const auto note = [&](const std::string& name, const std::string& text) {
    notes += (notes.empty() ? "" : "; ") + name + " " + text;
  };
  for (const auto& count : values.counts) {
    const auto shown = ShownUnit::of_count(count.unit);
    table.set(heading_of(count.event, count.group, shown.name), shown(count.value()));
    if (count.status != results::Status::counted) note(count.event, trust_text(count));
  }
  for (const auto& metric : values.metrics) {
    table.set(heading_of(metric.name, metric.group, metric.unit), metric.value);
    if (const auto text = trust_text(metric); metric.value && !text.empty()) note(metric.name, text);
  }
  table.set("Notes", notes);
}

void write_total_tables(JsonWriter& json, const Values& values) {
  PageTable counts{"Counts"};
  for (const auto& count : values.counts) {
    counts.add_row();
    const auto shown = ShownUnit::of_count(count.unit);
    counts.set("Event", heading_of(count.event, count.group, shown.name));
    counts.set("Value", shown(count.value()));
    set_spreads(counts, count.spreads, shown);
    counts.set("Status", trust_text(count));
  }
  counts.write(json);

  PageTable metrics{"Metrics"};
  for (const auto& metric : values.metrics) {
    metrics.add_row();
    metrics.set("Metric", heading_of(metric.name, metric.group, metric.unit));
    metrics.set("Value", metric.value);
    set_spreads(metrics, metric.spreads);
    metrics.set("Status", trust_text(metric));
  }
  metrics.write(json);
}

std::string thread_text(const results::Region& region) {
  if (!region.thread) return region.mean_work ? "mean run" : "all threads";
  return fmt::format("{}{}{}", region.thread_name, region.thread_name.empty() ? "" : "-", *region.thread);
}

/// Each region that several threads entered comes first as their sum.
std::vector<results::Region> regions_with_sums(const results::StatResult& result) {
  if (!result.regions) return {};
  HashMap<std::string_view, std::size_t> threads;
  for (const auto& region : *result.regions) ++threads[region.name];
  auto shown = results::sum_over_threads(result);
  std::erase_if(shown, [&](const results::Region& sum) { return threads[sum.name] < 2; });
  for (auto& sum : shown) sum.thread.reset();
  shown.insert(shown.end(), result.regions->begin(), result.regions->end());
  return shown;
}

std::string plot_title(const results::Region& region, std::string_view event) {
  return fmt::format("{} · {} · {}", region.name, event, thread_text(region));
}

void write_region_tables(JsonWriter& json, const std::vector<results::Region>& regions) {
  PageTable totals{"Regions"};
  PageTable calls{"Regions, call by call"};
  for (const auto& region : regions) {
    const auto start_row = [&](PageTable& table) {
      table.add_row();
      table.set("Region", region.name);
      table.set("Thread", thread_text(region));
    };
    start_row(totals);
    totals.link("plot", plot_title(region, "time"));
    totals.set_whole("Calls", region.calls);
    totals.set_whole("Items", region.items);
    totals.set("Time [ms]", static_cast<double>(region.time_ns) / 1e6);
    totals.set("Exclusive [ms]", static_cast<double>(region.exclusive_time_ns) / 1e6);
    set_values(totals, region.values);
    for (const auto& distribution : region.distributions) {
      start_row(calls);
      calls.link("plot", plot_title(region, distribution.event));
      const auto shown = ShownUnit::of_call(distribution.unit);
      calls.set("Quantity", heading_of(distribution.event, "", shown.name));
      const auto set = [&](const char* title, std::optional<std::uint64_t> value) {
        if (value) calls.set(title, shown(static_cast<double>(*value)));
      };
      set("Least", distribution.min);
      set("Median", distribution.p50);
      set("90%", distribution.p90);
      set("99%", distribution.p99);
      set("99.9%", distribution.p999);
      set("Most", distribution.max);
    }
  }
  totals.write(json);
  calls.write(json);
}

void write_breakdown_tables(JsonWriter& json, const results::StatResult& result) {
  PageTable rows{"Breakdown"};
  for (const auto& row : result.rows) {
    rows.add_row();
    rows.set("Of", row.label);
    set_values(rows, row.values);
  }
  rows.write(json);

  PageTable runs{"Runs"};
  for (std::uint64_t number = 0; const auto& run : result.runs) {
    runs.add_row();
    runs.set_whole("Run", ++number);
    runs.set("Elapsed [ms]", static_cast<double>(run.elapsed_ns) / 1e6);
    set_values(runs, run.values);
  }
  runs.write(json);
}

/// Times come first, and among them whole regions, each with its worst tail first. What is always 0 gets no plot.
void write_histograms(JsonWriter& json, const std::vector<results::Region>& regions) {
  HashMap<std::string_view, const results::Region*> wholes;
  std::vector<std::pair<const results::Region*, const results::Distribution*>> plots;
  for (const auto& region : regions) {
    wholes.try_emplace(region.name, &region);
    for (const auto& distribution : region.distributions) {
      if (!distribution.buckets.empty() && distribution.max != 0) plots.emplace_back(&region, &distribution);
    }
  }
  std::ranges::stable_sort(plots, std::greater{}, [&](const auto& plot) {
    return std::tuple{wholes[plot.first->name] == plot.first, plot.second->event == "time", plot.second->event,
                      plot.second->p99};
  });
  for (const auto& [region, distribution] : plots) {
    json.begin_object().field("title", plot_title(*region, distribution->event));
    json.field("unit", distribution->unit).field("p99", distribution->p99).begin_array("bins");
    for (const auto& bucket : distribution->buckets)
      json.begin_array().value(bucket.low).value(bucket.high).value(bucket.calls).end();
    json.end().end();
  }
}

/// Counts are drawn as rates, because intervals differ in length; the last is usually cut short.
void write_series(JsonWriter& json, const std::vector<results::Interval>& intervals) {
  Interner<store::TextId> titles;
  std::vector<std::vector<std::pair<std::uint64_t, std::optional<double>>>> series;
  for (const auto& interval : intervals) {
    const auto add = [&](const std::string& title, std::optional<double> value) {
      const auto index = raw(titles.intern(title));
      series.resize(titles.size());
      series[index].emplace_back(interval.end_ns, value);
    };
    for (const auto& count : interval.values.counts) {
      const auto shown = ShownUnit::of_count(count.unit);
      auto rate = shown(count.value());
      if (rate) *rate *= 1e9 / static_cast<double>(interval.duration_ns);
      add(heading_of(count.event, count.group, (count.unit.empty() ? "1" : shown.name) + "/s"), rate);
    }
    for (const auto& region : interval.regions)
      add(region.name + " [calls/s]",
          static_cast<double>(region.calls) * 1e9 / static_cast<double>(interval.duration_ns));
    for (const auto& metric : interval.values.metrics)
      add(heading_of(metric.name, metric.group, metric.unit), metric.value);
  }
  for (std::size_t index = 0; index < series.size(); ++index) {
    json.begin_object().field("title", titles[id_at<store::TextId>(index)]).begin_array("points");
    for (const auto& [time, value] : series[index]) json.begin_array().value(time).value(value).end();
    json.end().end();
  }
}

}  // namespace

void write_counts_html(Output& out, const results::StatResult& result, std::string_view title) {
  const auto subtitle = fmt::format("{} · {}", result.target, duration_text(static_cast<double>(result.elapsed_ns)));
  const auto regions = regions_with_sums(result);
  write_html_page(out, title, subtitle, result.ledger, [&](JsonWriter& json) {
    json.field("exit_status", result.exit_status).begin_object("counts").begin_array("tables");
    write_total_tables(json, result.values);
    write_region_tables(json, regions);
    write_breakdown_tables(json, result);
    json.end().begin_array("histograms");
    write_histograms(json, regions);
    json.end().begin_array("series");
    write_series(json, result.intervals);
    json.end().end();
  });
}

}  // namespace hodo::output
