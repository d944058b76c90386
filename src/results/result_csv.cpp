#include "results/result_csv.hpp"

#include <fmt/core.h>

#include "base/text/escape.hpp"

namespace hodo::results {
namespace {

class ResultCsv {
 public:
  explicit ResultCsv(Output& out) : out_{out} {}

  void add(const Interval& interval) {
    const std::string end = std::to_string(interval.end_ns);
    write_values({end}, interval.values);
    for (const auto& row : interval.rows) write_values({end, row.label}, row.values);
    for (const auto& region : interval.regions) write_region(region, end);
    out_.flush();
  }

  void finish(const StatResult& result) {
    write_values({}, result.values);
    write_figure({}, "elapsed", result.elapsed_ns, "ns", result.elapsed_spreads);
    for (const auto& row : result.rows) write_values({"", row.label}, row.values);
    if (result.regions) {
      for (const auto& region : *result.regions) write_region(region);
    }
    for (const Warning& warning : result.ledger.warnings()) {
      write_line("warning", {}, {.name = warning.code, .reason = warning.message});
    }
  }

 private:
  struct Where {
    std::string_view interval_end{};
    std::string_view row{};
    std::string_view region{};
  };
  struct Entry {
    std::string_view group{};
    std::string_view name{};
    std::string_view status{};
    std::string value{};
    std::string_view unit{};
    const Amount* amount = nullptr;
    std::optional<double> coverage{};
    std::span<const Spread> spreads{};
    std::string_view reason{};
  };

  static std::string number_or_empty(std::optional<double> number) { return number ? fmt::format("{}", *number) : ""; }

  void write_line(std::string_view kind, const Where& where, const Entry& entry) {
    for (const std::string_view text : {kind, where.interval_end, where.row, where.region, entry.group, entry.name,
                                        entry.status, std::string_view{entry.value}, entry.unit}) {
      append_csv_field(out_, text);
      out_.append(',');
    }
    if (const auto* amount = entry.amount) {
      out_.print("{},{},{},", entry.value.empty() ? "" : std::to_string(amount->raw), amount->time_enabled_ns,
                 amount->time_running_ns);
    } else {
      out_.append(",,,");
    }
    out_.print("{},", number_or_empty(entry.coverage));
    if (entry.spreads.empty()) {
      out_.append(",,,,,");
    } else {
      const Spread& spread = entry.spreads.back();
      out_.print("{},{},{},{},{},", over_name(spread.over), spread.min, spread.max, spread.mean(),
                 number_or_empty(spread.standard_deviation()));
    }
    append_csv_field(out_, entry.reason);
    out_.append('\n');
    out_.spill();
  }

  void write_counts(std::string_view kind, const Where& where, const std::vector<Count>& counts) {
    for (const auto& count : counts) {
      const bool whole = count.has_value() && count.scale == 1;
      write_line(kind, where,
                 {count.group, count.event, status_name(count.status),
                  whole ? std::to_string(count.amount.estimate) : number_or_empty(count.value()), count.unit,
                  &count.amount, count.has_value() ? count.amount.coverage() : 0, count.spreads, count.reason});
    }
  }

  void write_values(const Where& where, const Values& values) {
    write_counts("count", where, values.counts);
    for (const auto& metric : values.metrics) {
      const char* status = !metric.value         ? "unavailable"
                           : metric.out_of_range ? "out-of-range"
                           : metric.coverage < 1 ? "estimated"
                                                 : "counted";
      write_line("metric", where,
                 {metric.group, metric.name, status, number_or_empty(metric.value), metric.unit, nullptr,
                  metric.value ? metric.coverage : 0, metric.spreads, metric.reason});
    }
  }

  void write_figure(const Where& where, std::string_view name, std::uint64_t value, std::string_view unit,
                    std::span<const Spread> spreads = {}) {
    write_line("figure", where,
               {.name = name, .status = "counted", .value = std::to_string(value), .unit = unit, .spreads = spreads});
  }

  void write_region(const Region& region, std::string_view interval_end = {}) {
    const std::string thread = region.thread ? fmt::format("{}-{}", region.thread_name, *region.thread) : "";
    const Where where{interval_end, thread, region.name};
    write_figure(where, "calls", region.calls, "");
    write_figure(where, "items", region.items, "");
    if (region.untimed_calls != 0) write_figure(where, "untimed-calls", region.untimed_calls, "");
    if (region.has_time()) {
      write_figure(where, "time", region.time_ns, "ns", region.time_spreads);
      write_figure(where, "exclusive-time", region.exclusive_time_ns, "ns");
    }
    write_values(where, region.values);
    write_counts("exclusive-count", where, region.exclusive_counts);
    write_shares("per-call", where, region, region.calls);
    if (region.items != 0) write_shares("per-item", where, region, region.items);
    for (const Distribution& spread : region.distributions) {
      const auto write_percentile = [&](std::string_view kind, std::uint64_t value) {
        write_line(kind, where,
                   {.name = spread.event, .status = "counted", .value = std::to_string(value), .unit = spread.unit});
      };
      write_percentile("p50", spread.p50);
      write_percentile("p99", spread.p99);
      if (spread.p999) write_percentile("p999", *spread.p999);
      write_percentile("max", spread.max);
    }
    if (region.idle_calls == 0) return;
    write_figure(where, "idle-calls", region.idle_calls, "");
    write_figure(where, "idle-time", region.idle_time_ns, "ns");
    write_counts("idle-count", where, region.idle_counts);
  }

  void write_shares(std::string_view kind, const Where& where, const Region& region, std::uint64_t divisor) {
    for (const Count& count : region.values.counts) {
      write_line(
          kind, where,
          {count.group, count.event, status_name(count.status), number_or_empty(count.per(divisor)), count.unit});
    }
  }

  Output& out_;
};

}  // namespace

void write_csv_heading(Output& out) {
  out.append(
      "kind,interval_end_ns,row,region,group,event,status,value,unit,raw,time_enabled_ns,time_running_ns,"
      "coverage,over,min,max,mean,stddev,reason\n");
}

void write_csv_rows(Output& out, const Interval& interval) { ResultCsv{out}.add(interval); }

void write_csv_rows(Output& out, const StatResult& result) { ResultCsv{out}.finish(result); }

}  // namespace hodo::results
