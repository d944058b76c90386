#include "results/region_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text/display.hpp"
#include "results/distribution.hpp"
#include "results/sums.hpp"

namespace hodo::results {
namespace {

using Cells = std::vector<std::string>;

/// More threads than this in one region are listed only on request.
constexpr std::size_t most_threads_unasked = 8;

/// In the table of counts: the name, and what add_figures gives.
constexpr std::size_t cells_before_note = 9;
/// In the table of times: the region, the thread, the calls and the items.
constexpr std::ptrdiff_t cells_before_time = 4;

/// Three digits that matter, or a whole number with commas: "0.0312", "4.50", "1,234".
std::string figure_text(double value) {
  const double size = std::abs(value);
  if (size >= 1e18 || !std::isfinite(value)) return fmt::format("{:.3g}", value);
  if (size < 100 && value != std::round(value)) return fmt::format("{:#.3g}", value);
  return (value < 0 ? "-" : "") + with_commas(static_cast<std::uint64_t>(std::llround(size)));
}

std::string thread_label(const Region& row) {
  if (!row.thread) return "all";
  return fmt::format("{}-{}{}", row.thread_name, *row.thread, row.run ? fmt::format(" (run {})", *row.run + 1) : "");
}

std::string sum_label(const Region& sum, std::size_t threads, std::size_t runs) {
  if (runs <= 1) return threads == 1 ? thread_label(sum) : counted(threads, "thread");
  const std::size_t each = (threads + runs - 1) / runs;
  return fmt::format("{}mean of {} runs", each > 1 ? counted(each, "thread") + ", " : "", runs);
}

MeanWork work_of(const Region& row) {
  return row.mean_work.value_or(MeanWork{static_cast<double>(row.calls), static_cast<double>(row.items)});
}

/// One line of the tables: a sum over threads, or one of them below it.
struct Line {
  const Region* row;
  std::string region;
  std::string thread;
  bool is_detail;
};

std::vector<Line> lines_of(const std::vector<Region>& sums, const StatResult& result, bool all_threads) {
  std::map<std::string_view, std::vector<const Region*>> by_name;
  for (const Region& row : *result.regions) by_name[row.name].push_back(&row);
  std::vector<Line> lines;
  for (const Region& sum : sums) {
    const auto& threads = by_name[sum.name];
    lines.push_back({&sum, sum.name, sum_label(sum, threads.size(), result.runs.size()), false});
    if (threads.size() == 1 || (threads.size() > most_threads_unasked && !all_threads)) continue;
    for (const Region* row : threads) lines.push_back({row, "", "  " + thread_label(*row), true});
  }
  return lines;
}

Table make_table(std::initializer_list<const char*> texts, const Cells& numbers, const char* note = nullptr) {
  std::vector<Table::Column> columns;
  for (const char* title : texts) columns.push_back({title});
  for (const auto& title : numbers) columns.push_back({title, Table::Align::right});
  if (note != nullptr) columns.push_back({note});
  return Table{std::move(columns)};
}

std::string amount_text(double value, std::string_view unit) {
  return unit == "ns" ? duration_text(value) : figure_text(value);
}

/// Total, self, per call, per item, p50, p99, p99.9 and max.
void add_figures(Cells& cells, const Region& row, std::string_view event, std::string_view unit, double total,
                 double self) {
  const auto per = [&](double count) { return count == 0 ? "-" : amount_text(total / count, unit); };
  cells.insert(cells.end(),
               {amount_text(total, unit), amount_text(self, unit), per(work_of(row).calls), per(work_of(row).items)});
  const Distribution* spread = find_distribution(row, event);
  if (spread == nullptr) return cells.resize(cells.size() + 4, "-");
  const auto text = [&](std::uint64_t value) { return amount_text(static_cast<double>(value), unit); };
  cells.insert(cells.end(),
               {text(spread->p50), text(spread->p99), spread->p999 ? text(*spread->p999) : "-", text(spread->max)});
}

Table time_table(const std::vector<Line>& lines) {
  const bool has_idle =
      std::any_of(lines.begin(), lines.end(), [](const Line& line) { return line.row->idle_calls != 0; });
  Cells titles{"Calls", "Items", "Time", "Self", "Per call", "Per item", "p50", "p99", "p99.9", "Max"};
  const bool has_untimed = std::ranges::any_of(lines, [](const Line& line) { return line.row->untimed_calls != 0; });
  if (has_untimed) titles.emplace_back("Untimed calls");
  if (has_idle) titles.insert(titles.end(), {"Idle calls", "Idle time"});
  Table table = make_table({"Region", "Thread"}, titles);
  for (const auto& [row, region, thread, is_detail] : lines) {
    const auto work_text = [](std::uint64_t whole, double exact) {
      return exact < 100 ? figure_text(exact) : with_commas(whole);
    };
    const MeanWork work = work_of(*row);
    Cells cells{region, thread, work_text(row->calls, work.calls),
                work.items == 0 ? "-" : work_text(row->items, work.items)};
    add_figures(cells, *row, "time", "ns", static_cast<double>(row->time_ns),
                static_cast<double>(row->exclusive_time_ns));
    if (!row->has_time()) std::fill(cells.begin() + cells_before_time, cells.end(), "-");
    if (has_untimed) cells.push_back(row->untimed_calls == 0 ? "-" : with_commas(row->untimed_calls));
    if (has_idle) {
      cells.push_back(row->idle_calls == 0 ? "-" : with_commas(row->idle_calls));
      cells.push_back(row->idle_calls == 0 ? "-" : duration_text(static_cast<double>(row->idle_time_ns)));
    }
    table.add_row(std::move(cells));
  }
  return table;
}

std::string estimate_note(double coverage) {
  return coverage < 1 ? fmt::format("estimate ({:.1f}% counted)", coverage * 100) : "";
}

Cells count_cells(const Region& row, std::size_t index) {
  const Count& count = row.values.counts[index];
  Cells cells{count.unit.empty() || count.unit == "ns" ? count.event : fmt::format("{} [{}]", count.event, count.unit)};
  if (count.has_value()) {
    const auto self = index < row.exclusive_counts.size() ? row.exclusive_counts[index].value() : count.value();
    add_figures(cells, row, count.event, count.unit, *count.value(), self.value_or(0));
    cells.push_back(estimate_note(count.amount.coverage()));
  } else {
    cells.resize(cells_before_note, "-");
    cells.emplace_back(status_name(count.status));
  }
  return cells;
}

Cells metric_cells(const MetricValue& metric) {
  Cells cells{metric.unit.empty() ? metric.name : fmt::format("{} [{}]", metric.name, metric.unit),
              metric.value ? figure_text(*metric.value) : "-"};
  cells.resize(cells_before_note);
  cells.push_back(!metric.value         ? metric.reason
                  : metric.out_of_range ? "impossible value"
                                        : estimate_note(metric.coverage));
  return cells;
}

Table count_table(const std::vector<Line>& lines, bool per_thread) {
  Table table = make_table({"Region", "Event or metric"},
                           {"Total", "Self", "Per call", "Per item", "p50", "p99", "p99.9", "Max"}, "");
  for (const Line& line : lines) {
    if (line.is_detail && !per_thread) continue;
    std::string label = line.is_detail ? line.thread : line.region;
    const auto add = [&](Cells cells) {
      cells.insert(cells.begin(), std::exchange(label, ""));
      table.add_row(std::move(cells));
    };
    for (std::size_t index = 0; index < line.row->values.counts.size(); ++index) add(count_cells(*line.row, index));
    for (const auto& metric : line.row->values.metrics) add(metric_cells(metric));
  }
  return table;
}

Cells top_cells(const Line& line, std::uint64_t elapsed_ns) {
  const Region& row = *line.row;
  const auto rate = [&](std::uint64_t count) {
    return count == 0 || elapsed_ns == 0
               ? "-"
               : figure_text(static_cast<double>(count) * 1e9 / static_cast<double>(elapsed_ns));
  };
  Cells cells{line.region, line.thread, percent_text(row.exclusive_time_ns, elapsed_ns), rate(row.calls),
              rate(row.items)};
  const Distribution* time = find_distribution(row, "time");
  cells.push_back(time != nullptr ? duration_text(static_cast<double>(time->p50)) : "-");
  cells.push_back(time != nullptr ? duration_text(static_cast<double>(time->p99)) : "-");
  cells.emplace_back(row.items != 0 ? "item" : "call");
  for (const Count& count : row.values.counts) {
    const auto each = count.per(row.items != 0 ? row.items : row.calls);
    cells.push_back(each ? (count.status == Status::estimated ? "~" : "") + amount_text(*each, count.unit) : "-");
  }
  for (const auto& metric : row.values.metrics)
    cells.push_back(metric.value ? (metric.coverage < 1 ? "~" : "") + figure_text(*metric.value) : "-");
  return cells;
}

}  // namespace

void write_region_top(TextBuffer& out, const StatResult& result, const TableOptions& options) {
  auto sums = sum_over_threads(result);
  if (sums.empty()) return out.append("No region was completed.\n");
  std::stable_sort(sums.begin(), sums.end(), [](const Region& left, const Region& right) {
    return left.exclusive_time_ns > right.exclusive_time_ns;
  });
  Cells titles{"Self", "Calls/s", "Items/s", "p50", "p99", "Per"};
  for (const Count& count : sums.front().values.counts) titles.push_back(count.event);
  for (const auto& metric : sums.front().values.metrics) titles.push_back(metric.name);
  Table table = make_table({"Region", "Thread"}, titles);
  for (const Line& line : lines_of(sums, result, true)) {
    if (options.per_thread || !line.is_detail) table.add_row(top_cells(line, result.elapsed_ns));
  }
  table.write_text(out);
}

void write_region_tables(TextBuffer& out, const StatResult& result, const TableOptions& options) {
  const auto sums = sum_over_threads(result);
  if (sums.empty()) {
    out.append("No region was completed.\n");
    return;
  }
  const auto lines = lines_of(sums, result, options.per_thread);
  time_table(lines).write_text(out, options.width);
  if (const Table counts = count_table(lines, options.per_thread); !counts.empty()) {
    out.append('\n');
    counts.write_text(out, options.width);
  }
  if (const auto& empty = result.empty_region) {
    out.print("\nAn empty region costs {}, of which {} shows in its own time. Nothing is subtracted.\n",
              duration_text(empty->pair_ns), duration_text(empty->inside_ns));
  }
}

}  // namespace hodo::results
