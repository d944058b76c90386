#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/escape.hpp"
#include "output/counts/perf_fields.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

class PerfCsvView final : public StatView {
 public:
  PerfCsvView(Output& out, PerfCsvOptions options) : out_{out}, options_{std::move(options)} {}

  void add(const results::Interval& interval) override {
    timeline_ = true;
    write_table({fmt::format("{:6}.{:09}", interval.end_ns / 1'000'000'000, interval.end_ns % 1'000'000'000)},
                interval.values, interval.rows);
    out_.flush();
  }

  void finish(const results::StatResult& result) override {
    repeated_ = !result.runs.empty();
    if (!timeline_) {
      write_table({}, result.values, result.rows);
    } else if (options_.summary) {
      write_table({fmt::format("{:>16}", "summary")}, result.values, result.rows);
    }
    if (!result.regions) return;
    repeated_ = false;
    for (const auto& region : *result.regions) {
      write_values({region.name, region.thread ? std::to_string(*region.thread) : ""}, region.values);
    }
  }

 private:
  using Fields = std::vector<std::string>;

  void write_fields(const Fields& fields) {
    for (const std::string& field : fields) {
      if (&field != fields.data()) out_.append(options_.separator);
      append_csv_field(out_, field, options_.separator);
    }
    out_.append('\n');
    out_.spill();
  }

  void write_table(const Fields& prefix, const results::Values& totals, const std::vector<results::Row>& rows) {
    if (rows.empty()) return write_values(prefix, totals);
    for (const auto& row : rows) {
      Fields labelled = prefix;
      labelled.push_back(row.label);
      if (row.cpus > 0 && !row.cpu) labelled.push_back(std::to_string(row.cpus));
      write_values(labelled, row.values);
    }
  }

  void add_count_fields(Fields& fields, const results::Count& count) const {
    fields.insert(fields.end(), {perfs_value(count), perfs_unit(count), perfs_name(count)});
    if (!options_.cgroup.empty()) fields.push_back(options_.cgroup);
    if (repeated_) fields.push_back(fmt::format("{:.2f}%", noise_percent(count)));
    fields.push_back(std::to_string(count.amount.time_running_ns));
    fields.push_back(fmt::format("{:.2f}", running_percent(count)));
  }

  void write_values(const Fields& prefix, const results::Values& values) {
    std::size_t width = prefix.size();
    for_each_perf_line(values, [&](const results::Count* count, const results::MetricValue* metric) {
      Fields fields = prefix;
      count != nullptr ? add_count_fields(fields, *count) : fields.resize(width);
      width = fields.size();
      fields.push_back(metric != nullptr && metric->value ? fmt::format("{:.3f}", *metric->value) : "");
      fields.push_back(metric != nullptr ? perfs_unit(*metric) : "");
      write_fields(fields);
    });
  }

  Output& out_;
  PerfCsvOptions options_;
  bool timeline_ = false;
  bool repeated_ = false;
};

}  // namespace

std::unique_ptr<StatView> stat_perf_csv_view(Output& out, PerfCsvOptions options) {
  return std::make_unique<PerfCsvView>(out, std::move(options));
}

void write_perf_csv_comments(TextBuffer& out, const Ledger& ledger) {
  constexpr std::array<std::string_view, 5> shown{"counts-estimated", "event-not-scheduled", "event-unsupported",
                                                  "no-pmu", "user-mode-only"};
  for (const Warning& warning : ledger.warnings()) {
    if (std::find(shown.begin(), shown.end(), warning.code) != shown.end()) continue;
    out.print("# {}: {}\n", warning.code, printable(warning.message));
  }
}

}  // namespace hodo::output
