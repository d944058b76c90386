// The text of `perf stat`, for tools that look for its headings and columns.
#include <fmt/core.h>

#include "base/text/escape.hpp"
#include "output/counts/perf_fields.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

class PerfTextView final : public StatView {
 public:
  explicit PerfTextView(Output& out) : out_{out} {}

  void add(const results::Interval& interval) override {
    if (!std::exchange(has_timeline_, true)) out_.append("#           time             counts unit events\n");
    write_table(fmt::format("{:16.9f} ", seconds(interval.end_ns)), interval.values, interval.rows);
    out_.flush();
  }

  void finish(const results::StatResult& result) override {
    if (has_timeline_) return;
    out_.print("\n Performance counter stats for {}{}:\n\n", printable(result.target),
               result.runs.empty() ? "" : fmt::format(" ({} runs)", result.runs.size()));
    write_table("", result.values, result.rows);
    out_.print("\n{:18.9f} seconds time elapsed\n\n", seconds(result.elapsed_ns));
    if (result.user_ns && result.system_ns)
      out_.print("{:18.9f} seconds user\n{:18.9f} seconds sys\n\n", seconds(*result.user_ns),
                 seconds(*result.system_ns));
  }

 private:
  static double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

  void write_table(const std::string& prefix, const results::Values& totals, const std::vector<results::Row>& rows) {
    if (rows.empty()) write_values(prefix, totals);
    for (const auto& row : rows) write_values(fmt::format("{}{:<7} ", prefix, printable(row.label)), row.values);
  }

  void write_values(const std::string& prefix, const results::Values& values) {
    for_each_perf_line(values, [&](const results::Count* count, const results::MetricValue* metric) {
      const bool has_metric = metric != nullptr && metric->value;
      if (count == nullptr && !has_metric) return;
      out_.print("{}{:<56}", prefix,
                 count == nullptr ? ""
                                  : fmt::format("{:>18} {:<4} {}", perfs_value(*count), perfs_unit(*count),
                                                printable(perfs_name(*count))));
      if (has_metric) out_.print(" # {:8.3f} {}", *metric->value, printable(perfs_unit(*metric)));
      if (count != nullptr && noise_percent(*count) != 0) out_.print("  ( +-{:6.2f}% )", noise_percent(*count));
      if (count != nullptr && count->has_value() && running_percent(*count) < 100)
        out_.print("  ({:.2f}%)", running_percent(*count));
      out_.append('\n');
      out_.spill();
    });
  }

  Output& out_;
  bool has_timeline_ = false;
};

}  // namespace

std::unique_ptr<StatView> stat_perf_text_view(Output& out) { return std::make_unique<PerfTextView>(out); }

}  // namespace hodo::output
