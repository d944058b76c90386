#include "output/report/trace_summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/display.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "output/or_null.hpp"
#include "symbols/names.hpp"

namespace hodo::output {
namespace {

/// A number under its name in JSON and CSV; empty if undefined.
using TraceFigure = std::pair<std::string_view, std::optional<std::uint64_t>>;

constexpr std::size_t gaps_in_text = 10;

class TraceTimes {
 public:
  TraceTimes(const trace::Summary& summary, const TraceView& view)
      : rate_{summary.span ? view.nanoseconds_per_tick : 0} {}

  [[nodiscard]] bool known() const { return rate_ > 0; }
  [[nodiscard]] std::optional<std::uint64_t> nanoseconds(std::optional<pt::Tsc> ticks) const {
    if (!known() || !ticks) return std::nullopt;
    return static_cast<std::uint64_t>(std::min(std::round(static_cast<double>(*ticks) * rate_), 0x1p63));
  }
  [[nodiscard]] std::string text(std::optional<pt::Tsc> ticks) const {
    return ticks ? duration_text(static_cast<double>(*ticks) * rate_) : "-";
  }

 private:
  double rate_;
};

std::optional<pt::Tsc> call_duration(const trace::FunctionProfile& function, pt::Tsc trace::Durations::* which) {
  return function.durations ? std::optional{(*function.durations).*which} : std::nullopt;
}

std::array<TraceFigure, 6> total_figures(const trace::Summary& summary) {
  return {{{"instructions", summary.instructions},
           {"taken_branches", summary.taken_branches},
           {"calls", summary.calls},
           {"returns", summary.returns},
           {"errors", summary.errors},
           {"overflows", summary.overflows}}};
}

std::array<TraceFigure, 12> function_figures(const trace::FunctionProfile& function, const TraceTimes& times) {
  return {{{"instructions", function.instructions},
           {"calls", function.calls},
           {"tail_calls", function.tail_calls},
           {"skipped_calls", function.skipped_calls},
           {"cut_calls", function.cut_calls},
           {"inferred_frames", function.inferred_frames},
           {"inclusive_ns", times.nanoseconds(function.inclusive)},
           {"exclusive_ns", times.nanoseconds(function.exclusive)},
           {"p50_ns", times.nanoseconds(call_duration(function, &trace::Durations::p50))},
           {"p90_ns", times.nanoseconds(call_duration(function, &trace::Durations::p90))},
           {"p99_ns", times.nanoseconds(call_duration(function, &trace::Durations::p99))},
           {"max_ns", times.nanoseconds(call_duration(function, &trace::Durations::max))}}};
}

std::string traced_function_name(const trace::FunctionProfile& function) {
  if (!function.name.empty()) return symbols::demangle(function.name);
  return function.entry_offset != 0 ? fmt::format("{:#x}", function.entry_offset) : "[unknown]";
}

std::vector<const trace::FunctionProfile*> sorted_functions(const trace::Summary& summary, TraceSort sort) {
  constexpr std::array keys{&trace::FunctionProfile::instructions, &trace::FunctionProfile::calls,
                            &trace::FunctionProfile::inclusive, &trace::FunctionProfile::exclusive};
  const auto key = keys.at(static_cast<std::size_t>(sort));
  std::vector<const trace::FunctionProfile*> functions;
  functions.reserve(summary.functions.size());
  for (const trace::FunctionProfile& function : summary.functions) functions.push_back(&function);
  std::stable_sort(functions.begin(), functions.end(),
                   [&](const auto* left, const auto* right) { return left->*key > right->*key; });
  return functions;
}

void write_totals_text(Output& out, const trace::Summary& summary, const TraceView& view) {
  Table table{{{"", Table::Align::right}, {""}}};
  for (const auto& [name, value] : total_figures(summary)) {
    std::string label{name};
    std::replace(label.begin(), label.end(), '_', ' ');
    table.add_row({with_commas(*value), label});
  }
  if (const TraceTimes times{summary, view}; times.known()) {
    table.add_row({times.text(summary.span),
                   summary.time_resolution == 0
                       ? "traced; time is known only at synchronization packets, thousands of branches apart"
                       : fmt::format("traced, in steps of {}",
                                     duration_text(std::max(1.0, static_cast<double>(summary.time_resolution) *
                                                                     view.nanoseconds_per_tick)))});
  }
  table.write_text(out);
}

void write_functions_text(Output& out, const trace::Summary& summary, const TraceView& view) {
  const TraceTimes times{summary, view};
  std::vector<Table::Column> columns;
  for (const char* title : {"Share", "Instructions", "Calls"}) columns.push_back({title, Table::Align::right});
  for (const char* title : {"Inclusive", "Exclusive", "p50", "p99", "Max"}) {
    if (times.known()) columns.push_back({title, Table::Align::right});
  }
  columns.insert(columns.end(), {{"Function"}, {"Module"}});
  Table table{std::move(columns)};

  auto functions = sorted_functions(summary, view.sort);
  if (view.text_rows != 0 && functions.size() > view.text_rows) functions.resize(view.text_rows);
  bool any_partial = false;
  for (const trace::FunctionProfile* function : functions) {
    std::vector cells{percent_text(function->instructions, summary.instructions), with_commas(function->instructions),
                      with_commas(function->calls)};
    if (times.known()) {
      const bool partial = function->cut_calls != 0 || function->inferred_frames != 0;
      any_partial = any_partial || partial;
      cells.insert(cells.end(),
                   {(partial ? ">" : "") + times.text(function->inclusive), times.text(function->exclusive),
                    times.text(call_duration(*function, &trace::Durations::p50)),
                    times.text(call_duration(*function, &trace::Durations::p99)),
                    times.text(call_duration(*function, &trace::Durations::max))});
    }
    const std::string name = traced_function_name(*function);
    cells.insert(cells.end(),
                 {view.full_names ? name : symbols::shorten(name), std::string{base_name(function->module)}});
    table.add_row(std::move(cells));
  }
  out.append('\n');
  table.write_text(out, out.terminal_width());
  if (const std::size_t hidden = summary.functions.size() - functions.size(); hidden != 0) {
    out.print("{} not shown; --top 0 shows all.\n", counted(hidden, "function"));
  }
  if (any_partial) out.append("> marks a lower bound: the trace lacks the start or the end of a call.\n");
  if (!times.known()) out.append("No times: the trace has none, or its clock is unknown.\n");
}

void write_gaps_text(Output& out, const trace::Summary& summary) {
  constexpr auto right = Table::Align::right;
  Table table{{{"Gap at offset", right}, {"Instructions before", right}, {"Address", right}, {"Cause"}, {"Module"}}};
  for (const trace::Gap& gap : std::span{summary.gaps}.first(std::min(summary.gaps.size(), gaps_in_text))) {
    table.add_row({fmt::format("{:#x}", gap.offset), with_commas(gap.instructions_before),
                   fmt::format("{:#x}", gap.address), std::string{pt::describe(gap.cause)}, gap.module});
  }
  out.append('\n');
  table.write_text(out, out.terminal_width());
  if (const std::uint64_t gaps = summary.errors + summary.overflows; gaps > gaps_in_text) {
    out.print("{} not shown; --format json lists up to {}.\n", counted(gaps - gaps_in_text, "gap"),
              with_commas(trace::Summary::max_listed_gaps));
  }
}

void write_gap_json(JsonWriter& json, const trace::Gap& gap) {
  json.begin_object()
      .field("code", static_cast<int>(gap.cause))
      .field("message", pt::describe(gap.cause))
      .field("queue", gap.queue)
      .field("tid", raw(gap.tid) >= 0 ? std::optional{raw(gap.tid)} : std::nullopt)
      .field("offset", gap.offset)
      .field("address", fmt::format("{:#x}", gap.address))
      .field("module", text_or_null(gap.module))
      .field("instructions_before", gap.instructions_before)
      .end();
}

void add_figure_columns(std::vector<Table::Column>& columns, std::span<const TraceFigure> figures) {
  for (const auto& [name, value] : figures) columns.push_back({std::string{name}});
}

std::vector<std::string> with_figures(std::vector<std::string> cells, std::span<const TraceFigure> figures) {
  for (const auto& [name, value] : figures) cells.push_back(value ? std::to_string(*value) : "");
  return cells;
}

}  // namespace

void write_trace_text(Output& out, const trace::Summary& summary, const TraceView& view) {
  write_totals_text(out, summary, view);
  if (!summary.functions.empty()) write_functions_text(out, summary, view);
  if (!summary.gaps.empty()) write_gaps_text(out, summary);
}

void write_trace_json(Output& out, const trace::Summary& summary, const TraceView& view, const Ledger& ledger) {
  const TraceTimes times{summary, view};
  JsonWriter json{out};
  json.begin_result();
  for (const auto& [name, value] : total_figures(summary)) json.field(name, value);
  json.begin_array("gaps");
  for (const trace::Gap& gap : summary.gaps) write_gap_json(json, gap);
  json.end();
  if (view.has_profile) {
    auto step_ns = summary.time_resolution != 0 ? times.nanoseconds(summary.time_resolution) : std::nullopt;
    if (step_ns == 0U) step_ns = 1;
    json.field("duration_ns", times.nanoseconds(summary.span))
        .field("time_resolution_ns", step_ns)
        .field("max_call_depth", summary.max_call_depth)
        .begin_array("functions");
    for (const trace::FunctionProfile* function : sorted_functions(summary, view.sort)) {
      json.begin_object().field("name", traced_function_name(*function)).field("module", function->module);
      for (const auto& [name, value] : function_figures(*function, times)) json.field(name, value);
      json.end();
      out.spill();
    }
    json.end();
  }
  json.end_result(ledger);
}

void write_trace_csv(Output& out, const trace::Summary& summary, const TraceView& view) {
  const TraceTimes times{summary, view};
  std::vector<Table::Column> columns;
  if (view.has_profile) {
    columns = {{"name"}, {"module"}};
    add_figure_columns(columns, function_figures({}, times));
  } else {
    add_figure_columns(columns, total_figures(summary));
  }
  Table table{std::move(columns)};
  if (!view.has_profile) table.add_row(with_figures({}, total_figures(summary)));
  for (const trace::FunctionProfile* function : sorted_functions(summary, view.sort)) {
    table.add_row(
        with_figures({traced_function_name(*function), function->module}, function_figures(*function, times)));
  }
  table.write_csv(out);
}

}  // namespace hodo::output
