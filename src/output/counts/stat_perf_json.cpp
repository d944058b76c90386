#include <fmt/core.h>

#include <algorithm>

#include "base/text/json_writer.hpp"
#include "output/counts/perf_fields.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

class PerfJsonView final : public StatView {
 public:
  explicit PerfJsonView(Output& out) : out_{out} {}

  void add(const results::Interval& interval) override {
    seconds_ = static_cast<double>(interval.end_ns) / 1e9;
    write_table(interval.values, interval.rows);
    out_.flush();
  }
  void finish(const results::StatResult& result) override {
    repeated_ = !result.runs.empty();
    if (!seconds_) write_table(result.values, result.rows);
  }

 private:
  void write_table(const results::Values& totals, const std::vector<results::Row>& rows) {
    if (rows.empty()) write_values(nullptr, totals);
    for (const results::Row& row : rows) write_values(&row, row.values);
  }

  void write_line(const results::Row* row, const results::Count* count, const results::MetricValue* metric) {
    JsonWriter json{out_, 0};
    json.begin_object();
    if (seconds_) json.field("interval", *seconds_);
    if (row != nullptr && row->cpu) {
      json.field("cpu", std::to_string(*row->cpu));
    } else if (row != nullptr) {
      json.field(row->thread                                 ? "thread"
                 : row->core                                 ? "core"
                 : row->label.find('D') != std::string::npos ? "die"
                                                             : "socket",
                 row->label);
      if (!row->thread) json.field("aggregate-number", row->cpus);
    }
    if (count != nullptr) {
      json.field("counter-value", count->has_value()
                                      ? fmt::format("{:f}", *count->value() / (in_milliseconds(*count) ? 1e6 : 1))
                                      : absent_count_text(*count));
      json.field("unit", perfs_unit(*count)).field("event", perfs_name(*count));
      if (repeated_) json.field("variance", noise_percent(*count));
      json.field("event-runtime", count->amount.time_running_ns).field("pcnt-running", running_percent(*count));
    }
    if (metric != nullptr && metric->value)
      json.field("metric-value", fmt::format("{:f}", *metric->value)).field("metric-unit", perfs_unit(*metric));
    json.end();
    if (!out_.view().ends_with('\n')) out_.append('\n');
    out_.spill();
  }

  void write_values(const results::Row* row, const results::Values& values) {
    for_each_perf_line(values, [&](const results::Count* count, const results::MetricValue* metric) {
      write_line(row, count, metric);
    });
  }

  Output& out_;
  std::optional<double> seconds_;
  bool repeated_ = false;
};

}  // namespace

std::unique_ptr<StatView> stat_perf_json_view(Output& out) { return std::make_unique<PerfJsonView>(out); }

}  // namespace hodo::output
