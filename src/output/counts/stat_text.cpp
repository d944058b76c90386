#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "output/counts/stat_lines.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::output {
namespace {

/// By the first count that has a value. CPUs and ranks keep their order.
std::vector<results::Row> busiest_threads_first(std::vector<results::Row> rows) {
  const auto weight = [](const results::Row& row) {
    const auto& counts = row.values.counts;
    const auto first = std::find_if(counts.begin(), counts.end(), [](const auto& count) { return count.has_value(); });
    return row.thread && first != counts.end() ? first->amount.estimate : 0;
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const auto& left, const auto& right) { return weight(left) > weight(right); });
  return rows;
}

class StatTextView final : public StatView {
 public:
  explicit StatTextView(Output& out) : out_{out} {}

  void add(const results::Interval& interval) override {
    const std::string time = fmt::format("{:.3f} s", static_cast<double>(interval.end_ns) / 1e9);
    if (interval.rows.empty()) write_interval_lines(time, "", interval.values);
    for (const auto& row : interval.rows) write_interval_lines(time, printable(row.label), row.values);
    for (const results::Region& region : interval.regions) {
      out_.print("{:>11}  {}: {} in {}{}\n", time, printable(region.name), counted(region.calls, "call"),
                 duration_text(static_cast<double>(region.time_ns)),
                 region.items != 0 ? ", " + counted(region.items, "item") : "");
      write_interval_lines(time, "  " + printable(region.name), region.values);
    }
    out_.flush();
  }

  void finish(const results::StatResult& result) override {
    out_.print("\nCounts for {}", printable(result.target));
    if (result.merged) out_.print(", summed over {}", counted(result.merged->ranks.size(), "rank"));
    if (result.job.rank) out_.print(", rank {} on {}", *result.job.rank, printable(result.job.host));
    if (!result.runs.empty())
      out_.print(", mean of {} with its 95% confidence interval", counted(result.runs.size(), "run"));
    out_.append(":\n");
    const auto lines = stat_lines(result.values);
    if (!result.rows.empty()) write_rows(lines, busiest_threads_first(result.rows));
    write_totals(lines, result.merged.has_value());
    write_times(result);
    if (result.merged && result.regions) write_merged_regions(*result.regions);
  }

 private:
  static constexpr auto at_left = Table::Align::left;
  static constexpr auto at_right = Table::Align::right;
  static constexpr std::size_t value_width = 18;

  void write_interval_lines(std::string_view time, std::string_view label, const results::Values& values) {
    for (const StatLine& line : stat_lines(values)) {
      out_.print("{:>11}  ", time);
      if (!label.empty()) out_.print("{}{:{}}", printable(label), "", padding_for(label, 23));
      const std::string unit = printable(line.unit);
      out_.print("{:>{}} {}{:{}} {}", line.value, value_width, unit, "", padding_for(unit, 6), printable(line.name));
      if (!line.note.empty()) out_.print("  ({})", printable(line.note));
      out_.append('\n');
    }
  }

  static std::vector<Table::Column> with_rank_columns(std::vector<Table::Column> columns) {
    for (const char* title : {"Min", "at rank", "Max", "at rank", "Mean", "Imbalance"})
      columns.push_back({title, at_right});
    return columns;
  }

  static void add_rank_cells(std::vector<std::string>& cells, const StatLine& line) {
    const auto* ranks = find_spread(*line.spreads, results::Over::ranks);
    if (ranks == nullptr) return cells.resize(cells.size() + 6);
    const auto imbalance = ranks->imbalance();
    cells.insert(cells.end(), {line.format(ranks->min), std::to_string(ranks->min_at), line.format(ranks->max),
                               std::to_string(ranks->max_at), line.format(ranks->mean()),
                               imbalance ? fmt::format("{:.1f}%", 100 * *imbalance) : ""});
  }

  void write_totals(const std::vector<StatLine>& lines, bool merged) {
    std::vector<std::string_view> groups;
    for (const StatLine& line : lines) {
      if (std::find(groups.begin(), groups.end(), line.group) == groups.end()) groups.push_back(line.group);
    }
    for (const std::string_view group : groups) {
      std::vector<Table::Column> columns{{merged ? "Total" : "", at_right}, {"", at_left}, {"", at_left}};
      if (merged) columns = with_rank_columns(std::move(columns));
      columns.push_back({"", at_left});
      Table table{std::move(columns)};
      bool in_metrics = false;
      for (const StatLine& line : lines) {
        if (line.group != group) continue;
        if (line.is_metric && !std::exchange(in_metrics, true) && !table.empty()) table.add_row({});
        std::vector cells{fmt::format("{:>{}}", line.value, value_width), line.unit, line.name};
        if (merged) add_rank_cells(cells, line);
        cells.push_back(line.note);
        table.add_row(std::move(cells));
      }
      out_.append('\n');
      if (!group.empty()) out_.print("Group {}\n", printable(group));
      table.write_text(out_);
    }
  }

  /// A line for each row and a column for each count and metric, in as many tables as the width needs.
  void write_rows(std::vector<StatLine> totals, const std::vector<results::Row>& rows) {
    constexpr std::size_t label_width = 24;
    const std::size_t width = out_.terminal_width() > 0 ? out_.terminal_width() : 120;
    std::vector<std::vector<StatLine>> row_lines;
    row_lines.reserve(rows.size());
    for (const auto& row : rows) row_lines.push_back(stat_lines(row.values));
    // What no row has is explained once, among the totals.
    for (auto column = static_cast<std::ptrdiff_t>(totals.size()); column-- > 0;) {
      if (!totals.begin()[column].spreads->empty()) continue;
      totals.erase(totals.begin() + column);
      for (auto& lines : row_lines) lines.erase(lines.begin() + column);
    }

    for (std::size_t first = 0, end = 0; first < totals.size(); first = end) {
      std::vector<Table::Column> columns{{"", at_left}};
      for (std::size_t used = label_width; end < totals.size(); ++end) {
        const StatLine& line = totals[end];
        std::string title = line.unit.empty() ? line.name : fmt::format("{} [{}]", line.name, line.unit);
        used += 2 + std::max(display_width(title), line.value.size() + (line.coverage.empty() ? 0 : 8));
        if (end > first && used > width) break;
        columns.push_back({std::move(title), at_right});
      }
      Table table{std::move(columns)};
      for (std::size_t row = 0; row < rows.size(); ++row) {
        std::vector cells{rows[row].label};
        for (const StatLine& line : std::span{row_lines[row]}.subspan(first, end - first)) {
          cells.push_back(line.coverage.empty() ? line.value : fmt::format("{} ({})", line.value, line.coverage));
        }
        table.add_row(std::move(cells));
      }
      add_row_summary(table, std::span{totals}.subspan(first, end - first));
      out_.append('\n');
      table.write_text(out_);
    }
  }

  static void add_row_summary(Table& table, std::span<const StatLine> totals) {
    std::array<std::vector<std::string>, 4> summary{{{"sum"}, {"min"}, {"max"}, {"mean"}}};
    for (const StatLine& line : totals) {
      const auto* rows = find_spread(*line.spreads, results::Over::rows);
      if (rows == nullptr) rows = find_spread(*line.spreads, results::Over::ranks);
      // A sum of ratios means nothing. The totals below give each metric on the summed counts.
      summary[0].push_back(rows != nullptr && !line.is_metric ? line.format(rows->sum) : "");
      summary[1].push_back(rows != nullptr ? line.format(rows->min) : "");
      summary[2].push_back(rows != nullptr ? line.format(rows->max) : "");
      summary[3].push_back(rows != nullptr ? line.format(rows->mean()) : "");
    }
    table.add_row({});
    for (auto& cells : summary) table.add_row(std::move(cells));
  }

  void write_times(const results::StatResult& result) {
    const auto time = [](std::uint64_t nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); };
    out_.print("\n{}", time(result.elapsed_ns));
    if (const auto* runs = find_spread(result.elapsed_spreads, results::Over::runs);
        runs != nullptr && runs->margin_95()) {
      out_.print(" ± {}", duration_text(*runs->margin_95()));
    }
    out_.append(" elapsed");
    if (const auto* ranks = find_spread(result.elapsed_spreads, results::Over::ranks)) {
      out_.print(" in rank {}, the slowest ({} on average)", ranks->max_at, duration_text(ranks->mean()));
    }
    if (result.user_ns && result.system_ns)
      out_.print(", {} user, {} system", time(*result.user_ns), time(*result.system_ns));
    if (result.max_resident_bytes) out_.print(", {} peak memory", size_text(*result.max_resident_bytes));
    out_.append('\n');
  }

  void write_merged_regions(const std::vector<results::Region>& regions) {
    for (const auto& region : regions) {
      out_.print("\nRegion {}: {}, {}\n", printable(region.name), counted(region.calls, "call"),
                 counted(region.items, "item"));
      auto lines = stat_lines(region.values);
      StatLine time{.name = "time", .unit = "ms", .spreads = &region.time_spreads, .divisor = 1e6};
      time.value = time.format(static_cast<double>(region.time_ns));
      if (region.has_time()) lines.insert(lines.begin(), std::move(time));
      write_totals(lines, true);
    }
  }

  Output& out_;
};

}  // namespace

std::unique_ptr<StatView> stat_text_view(Output& out) { return std::make_unique<StatTextView>(out); }

}  // namespace hodo::output
