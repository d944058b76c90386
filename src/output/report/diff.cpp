#include "output/report/diff.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"
#include "diff/stacks.hpp"
#include "output/export/flame_graph.hpp"
#include "symbols/names.hpp"

namespace hodo::output {
namespace {

using diff::RowKind;

constexpr std::string_view diff_kind_names[] = {"total", "function", "count", "metric", "region"};

/// Counts and nanoseconds stay whole numbers, also as means.
bool is_whole_quantity(const diff::Row& row) {
  return row.kind != RowKind::metric && (row.unit.empty() || row.unit == "ns");
}

/// Adding zero turns -0 into 0.
std::optional<double> diff_number(const diff::Row& row, std::optional<double> value) {
  return value && is_whole_quantity(row) ? std::round(*value) + 0.0 : value;
}

std::string diff_amount(const diff::Row& row, std::optional<double> value, bool with_sign = false) {
  if (!value) return "-";
  const double size = std::abs(*value);
  const auto* sign = *value < 0 ? "-" : with_sign && *value > 0 ? "+" : "";
  if (row.unit == "ns") return size == 0 ? "0" : sign + duration_text(size);
  if (is_whole_quantity(row) && size < 10 && size != std::floor(size)) return fmt::format("{}{:.1f}", sign, size);
  if (is_whole_quantity(row) && size < 1e19) return sign + with_commas(static_cast<std::uint64_t>(std::round(size)));
  return fmt::format("{}{:.4g}", sign, size);
}

std::string diff_percent(const diff::Row& row) {
  if (row.change() == 0) return "0.0%";
  if (!row.before) return "new";
  if (row.after.value_or(0) == 0) return "gone";
  const auto percent = row.change_percent();
  return percent ? fmt::format("{:+.1f}%", *percent) : "new";
}

std::string diff_noise(const diff::Row& row) {
  if (!row.margin) return "";
  const bool as_percent = *row.before > 0 && *row.margin < 10 * *row.before;
  return as_percent ? fmt::format("±{:.1f}%", 100 * *row.margin / *row.before) : "±" + diff_amount(row, row.margin);
}

std::string diff_label(const diff::Row& row, bool full_names) {
  if (row.kind == RowKind::function) {
    const auto shown = [&](const std::string& name) { return full_names ? name : symbols::shorten(name); };
    return row.predecessor ? fmt::format("{} (was {}?)", shown(row.name), shown(row.predecessor->name))
                           : shown(row.name);
  }
  if (row.kind == RowKind::total) return "(total)";
  const auto name = row.kind == RowKind::region ? fmt::format("{}: {}", row.name, row.event) : row.name;
  return row.unit.empty() || row.unit == "ns" ? name : fmt::format("{} [{}]", name, row.unit);
}

std::string diff_verdict(const diff::Row& row, const DiffStyle& style) {
  if (style.gate && style.gate->is_failed_by(row)) return "FAILS";
  if (row.predecessor) return "renamed?";
  return !row.significant ? "" : row.change() > 0 ? "more" : "less";
}

std::string side_text(const std::vector<std::string>& files, std::size_t runs) {
  return fmt::format("{}{} ({})", printable(files.front()), files.size() > 1 ? ", ..." : "", counted(runs, "run"));
}

void write_diff_table(Output& out, std::span<const diff::Row> rows, const DiffStyle& style) {
  constexpr std::string_view titles[] = {"Function", "Function", "Event", "Metric", "Region"};
  constexpr auto right = Table::Align::right;
  const auto kind = rows.front().kind;
  if (kind == RowKind::total) out.print("\nEvent {}, in each function's own code", printable(rows.front().event));
  Table table{{{"Old", right},
               {"New", right},
               {"Change", right},
               {"Relative", right},
               {"Noise", right},
               {"Verdict"},
               {std::string{titles[raw(kind)]}}}};
  std::size_t quiet_functions = 0;
  for (const auto& row : rows) {
    const bool is_quiet = row.kind == RowKind::function && !row.significant;
    if (is_quiet && ++quiet_functions > style.most_functions && style.most_functions != 0) continue;
    table.add_row({diff_amount(row, row.before), diff_amount(row, row.after), diff_amount(row, row.change(), true),
                   diff_percent(row), diff_noise(row), diff_verdict(row, style), diff_label(row, style.full_names)});
  }
  out.append('\n');
  table.write_text(out, out.terminal_width());
  if (style.most_functions != 0 && quiet_functions > style.most_functions) {
    out.print("and {} within the noise (--limit 0 shows all)\n",
              counted(quiet_functions - style.most_functions, "more function"));
  }
}

void write_diff_rows(Output& out, JsonWriter& json, const diff::Comparison& comparison, const DiffStyle& style,
                     bool totals) {
  json.begin_array(totals ? "totals" : "rows");
  for (const auto& row : comparison.rows) {
    if ((row.kind == RowKind::total) != totals) continue;
    const auto amount = [&](std::string_view key, std::optional<double> value) {
      const bool is_integer = value && is_whole_quantity(row) && std::abs(*value) < 9e18;
      is_integer ? json.field(key, std::llround(*value)) : json.field(key, value);
    };
    const auto before = diff_number(row, row.before);
    const auto after = diff_number(row, row.after);
    json.begin_object().field("name", row.name).field("kind", diff_kind_names[raw(row.kind)]);
    if (!row.event.empty()) json.field("event", row.event);
    if (row.kind == RowKind::function) json.field("dso", row.binary);
    if (row.predecessor) json.field("replaces", row.predecessor->name);
    json.field("unit", row.unit);
    amount("old", before);
    amount("new", after);
    amount("change", before && after ? std::optional{*after - *before} : std::nullopt);
    json.field("change_percent", row.change_percent());
    amount("noise", row.margin);
    json.field("significant", row.significant);
    if (style.gate) json.field("fails_gate", style.gate->is_failed_by(row));
    json.end();
    out.spill();
  }
  json.end();
}

/// Pale for a small change, and full from a half on. Grey within the noise.
std::uint32_t colour_of_change(const diff::Row& row) {
  if (!row.significant) return 0xdcdcdc;
  const double strength = std::min(1.0, std::abs(row.change_percent().value_or(100)) / 50);
  const auto fade = static_cast<std::uint32_t>(200 - 95 * strength);
  return row.change() > 0 ? 0xff0000 | fade << 8 | fade : fade << 16 | (fade + 35) << 8 | 0xff;
}

}  // namespace

std::string describe_change(const diff::Row& row) {
  const auto subject = row.kind == RowKind::function ? fmt::format("{}: {}", diff_label(row, false), row.event)
                       : row.kind == RowKind::total  ? "total " + row.event
                                                     : diff_label(row, false);
  return fmt::format("{} {} -> {} ({})", subject, diff_amount(row, row.before), diff_amount(row, row.after),
                     diff_percent(row));
}

void write_diff_text(Output& out, const diff::Comparison& comparison, const DiffStyle& style) {
  out.print("Old: {}\nNew: {}\n", side_text(comparison.files.before, comparison.runs_before),
            side_text(comparison.files.after, comparison.runs_after));
  const auto& rows = comparison.rows;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto kind = first->kind == RowKind::total ? RowKind::function : first->kind;
    const auto last = std::find_if(first + 1, rows.end(), [kind](const diff::Row& row) { return row.kind != kind; });
    write_diff_table(out, {first, last}, style);
    first = last;
  }
  const auto changes = std::count_if(rows.begin(), rows.end(), [](const diff::Row& row) { return row.significant; });
  out.print("\n{} beyond the noise.",
            changes == 0 ? "No change" : counted(static_cast<std::uint64_t>(changes), "change"));
  if (comparison.runs_before + comparison.runs_after == 2)
    out.append(" With one run a side, the noise between runs is assumed; give several to measure it.");
  out.append('\n');
}

void write_diff_json(Output& out, const diff::Comparison& comparison, const DiffStyle& style) {
  JsonWriter json{out};
  json.begin_result();
  for (const bool is_old : {true, false}) {
    json.begin_object(is_old ? "old" : "new")
        .field("runs", is_old ? comparison.runs_before : comparison.runs_after)
        .begin_array("files");
    for (const auto& file : is_old ? comparison.files.before : comparison.files.after) json.value(file);
    json.end().end();
  }
  json.field("noise_measured", comparison.runs_before + comparison.runs_after > 2);
  if (style.gate) {
    json.begin_object("gate")
        .field("fail_above", style.gate->percent)
        .field("failed", comparison.fails(*style.gate))
        .field("cannot_judge", comparison.blind_spot ? std::optional{comparison.blind_spot->code} : std::nullopt)
        .end();
  }
  write_diff_rows(out, json, comparison, style, true);
  write_diff_rows(out, json, comparison, style, false);
  json.end_result(comparison.ledger);
}

void write_diff_csv(Output& out, const diff::Comparison& comparison, const DiffStyle& style) {
  Table table{{{"kind"},
               {"name"},
               {"event"},
               {"dso"},
               {"unit"},
               {"old"},
               {"new"},
               {"change"},
               {"change_percent"},
               {"noise"},
               {"significant"},
               {"fails_gate"}}};
  const auto cell = [](std::optional<double> value) { return value ? fmt::format("{}", *value) : ""; };
  for (const auto& row : comparison.rows) {
    table.add_row({std::string{diff_kind_names[raw(row.kind)]}, row.name, row.event, row.binary, row.unit,
                   cell(diff_number(row, row.before)), cell(diff_number(row, row.after)),
                   cell(diff_number(row, row.change())), cell(row.change_percent()), cell(diff_number(row, row.margin)),
                   fmt::format("{}", row.significant),
                   style.gate ? fmt::format("{}", style.gate->is_failed_by(row)) : ""});
  }
  table.write_csv(out);
}

void write_diff_flame_graph(Output& out, const diff::Comparison& comparison, diff::StackComparison& stacks) {
  auto& profile = stacks.shown();
  profile.ledger = comparison.ledger;
  profile::warn_unless_stacks(profile);
  const auto paint = [&stacks](const profile::Group&, store::NodeId node) {
    const auto row = stacks.compare(node);
    return FlamePaint{colour_of_change(row),
                      fmt::format("{} -> {} ({}{})", diff_amount(row, row.before), diff_amount(row, row.after),
                                  diff_percent(row), row.significant ? "" : ", within the noise")};
  };
  write_flame_graph(out, profile, stacks.shown_event(),
                    {.title = fmt::format("{} against {}", side_text(comparison.files.after, comparison.runs_after),
                                          side_text(comparison.files.before, comparison.runs_before)),
                     .legend = "Widths are the new run's. Red grew, blue shrank, grey is within the noise.",
                     .paint = paint});
}

}  // namespace hodo::output
