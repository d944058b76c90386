#include <algorithm>
#include <cmath>

#include "base/text/display.hpp"
#include "output/display_names.hpp"
#include "output/ink.hpp"
#include "output/report/report.hpp"

namespace hodo::output {
namespace {

using profile::Row;

constexpr std::size_t share_width = 8;
constexpr std::size_t error_width = 6;
constexpr std::size_t column_gap = 2;
/// Without a terminal nothing is cut, and a longer value pushes its own row out of line instead of widening all.
constexpr std::size_t widest_padded_column = 48;
constexpr std::size_t narrowest_column = 8;

class EventText {
 public:
  EventText(Output& out, const profile::Rows& rows, std::size_t event, const ReportStyle& style, DisplayNames& names)
      : out_{out}, all_{rows}, shown_{rows, event, style}, style_{style}, keys_{rows.options().keys}, names_{names} {}

  void write() {
    write_title();
    if (shown_.rows.empty() && shown_.left_out.empty()) return;
    choose_widths();
    write_headings();
    for (const auto& row : shown_.rows) write_row(row);
    write_left_out();
    for (const auto& row : shown_.rows) {
      if (row.calls.size() > 1) write_tree(row);
    }
  }

 private:
  template <class Write>
  void inked(std::string_view ink, Write write) {
    const bool coloured = style_.colour && !ink.empty();
    if (coloured) out_.append(ink);
    write();
    if (coloured) out_.append(plain_ink);
  }

  void write_line(std::string_view ink, std::string_view text) {
    inked(ink, [&] { append_wrapped(out_, text, 0, style_.width); });
  }

  void write_title() {
    const auto& event = shown_.event;
    const auto weight_text = [&](const Weight& weight) {
      return counted(weight.samples, "sample") + ", " + period_text(event, weight.period);
    };
    write_line(bold_ink, printable(event.name) + ": " + weight_text(event.unfiltered));
    if (event.selected != event.unfiltered) {
      write_line({}, fmt::format("Selected: {} ({}); shares below are of {}", weight_text(event.selected),
                                 percent_text(event.selected.period, event.unfiltered.period),
                                 style_.relative ? "the selection" : "all samples"));
    }
  }

  /// Only where rows are functions does it make sense to call one inlined.
  [[nodiscard]] std::string_view suffix(const Row& row, std::size_t key) const {
    return row.inlined && keys_[key]->names_function && keys_[key]->of_frame ? " (inlined)" : "";
  }
  const std::string& cell(const Row& row, std::size_t key) {
    return names_.of(all_.value(row, key), keys_[key]->names_function);
  }

  /// Each companion's count, and then the metrics.
  [[nodiscard]] std::vector<std::string> companion_cells(const Row& row) const {
    std::vector<std::string> cells;
    for (const auto count : shown_.companions.counts(row)) cells.push_back(with_commas(count));
    for (const auto value : shown_.companions.metrics(row)) {
      cells.push_back(!value ? "-" : *value < 0.1 ? fmt::format("{:.2g}", *value) : fmt::format("{:.2f}", *value));
    }
    return cells;
  }

  void choose_companion_widths() {
    for (const auto* names : {&shown_.companions.names(), &shown_.companions.metric_names()}) {
      for (const auto& name : *names) {
        companion_titles_.push_back(printable(name));
        companion_widths_.push_back(display_width(companion_titles_.back()));
      }
    }
    if (companion_titles_.empty()) return;
    for (const auto& row : shown_.rows) {
      const auto cells = companion_cells(row);
      for (std::size_t index = 0; index < cells.size(); ++index)
        companion_widths_[index] = std::max(companion_widths_[index], cells[index].size());
    }
  }

  void write_companion_cells(const std::vector<std::string>& cells) {
    for (std::size_t index = 0; index < cells.size(); ++index) {
      out_.fill(padding_for(cells[index], column_gap + companion_widths_[index]));
      out_.append(cells[index]);
    }
  }

  void choose_widths() {
    choose_companion_widths();
    samples_width_ = std::max(std::string_view{"Samples"}.size(), with_commas(shown_.event.selected.samples).size());
    period_width_ = std::max(std::string_view{"Period"}.size(), with_commas(shown_.event.selected.period).size());
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      auto width = keys_[key]->title.size();
      if (style_.width > 0 || key + 1 < keys_.size() || keys_[key]->is_number) {
        for (const auto& row : shown_.rows)
          width = std::max(width, display_width(cell(row, key)) + suffix(row, key).size());
      }
      widths_.push_back(style_.width > 0 ? width : std::min(width, widest_padded_column));
    }
    if (style_.width > 0) shrink_to_fit();
  }

  /// Function names give way last: they may keep three times the width of any other column.
  void shrink_to_fit() {
    auto used = share_width + error_width + column_gap + samples_width_ +
                (shown_.children ? column_gap + share_width : 0) +
                (style_.show_period ? column_gap + period_width_ : 0);
    for (const auto width : widths_) used += column_gap + width;
    for (const auto width : companion_widths_) used += column_gap + width;
    const auto excess = [&](std::size_t key) {
      if (keys_[key]->is_number || widths_[key] <= narrowest_column) return std::size_t{0};
      return widths_[key] * (keys_[key]->names_function ? 1 : 3);
    };
    for (; used > style_.width; --used) {
      std::size_t widest = 0;
      for (std::size_t key = 1; key < keys_.size(); ++key) widest = excess(key) > excess(widest) ? key : widest;
      if (excess(widest) == 0) break;
      --widths_[widest];
    }
  }

  void write_cell(std::size_t key, std::string_view text, std::string_view suffix = {}) {
    out_.fill(column_gap);
    if (keys_[key]->is_number) return out_.right(text, widths_[key]);
    const bool is_last = key + 1 == keys_.size();
    std::string fitted;
    if (style_.width > 0) {
      if (widths_[key] < suffix.size() + narrowest_column) suffix = {};
      text = fitted = fit_width(text, widths_[key] - suffix.size());
    }
    out_.append(text);
    if (!suffix.empty()) inked(faint_ink, [&] { out_.append(suffix); });
    if (!is_last) out_.fill(widths_[key] - std::min(widths_[key], display_width(text) + suffix.size()));
  }

  void write_headings() {
    out_.append('\n');
    inked(faint_ink, [&] {
      out_.right("Self", share_width);
      out_.append("     ±");
      if (shown_.children) out_.right("Children", column_gap + share_width);
      out_.right("Samples", column_gap + samples_width_);
      if (style_.show_period) out_.right("Period", column_gap + period_width_);
      write_companion_cells(companion_titles_);
      for (std::size_t key = 0; key < keys_.size(); ++key) write_cell(key, keys_[key]->title);
    });
    out_.append('\n');
  }

  /// Two decimals by integer arithmetic: formatting doubles would be most of the cost of a long table.
  void write_percent(double share, std::size_t width) {
    const auto hundredths = std::llround(share * 10'000);
    out_.decimal(hundredths / 100, width - 3);
    out_.append('.');
    out_.decimal(hundredths % 100, 2, '0');
  }

  void write_share(double share) {
    const auto ink = share >= hot_share ? hot_ink : share >= warm_share ? warm_ink : "";
    inked(ink, [&] {
      write_percent(share, share_width - 1);
      out_.append('%');
    });
  }

  void write_numbers(const Row& row) {
    write_share(shown_.share(row.self.period));
    inked(faint_ink, [&] { write_percent(shown_.error(row), error_width); });
    if (shown_.children) {
      out_.fill(column_gap);
      write_share(shown_.share(row.children_period));
    }
    out_.right(with_commas(row.self.samples), column_gap + samples_width_);
    if (style_.show_period) out_.right(with_commas(row.self.period), column_gap + period_width_);
  }

  void write_row(const Row& row) {
    // A long table is mostly rows of one or two samples, which repeat the numbers of the row before.
    if (last_row_ != nullptr && row.self == last_row_->self && row.children_period == last_row_->children_period) {
      out_.append(last_numbers_);
    } else {
      const std::size_t start = out_.size();
      write_numbers(row);
      last_numbers_ = out_.view().substr(start);
      last_row_ = &row;
    }
    if (!companion_titles_.empty()) write_companion_cells(companion_cells(row));
    for (std::size_t key = 0; key < keys_.size(); ++key) write_cell(key, cell(row, key), suffix(row, key));
    out_.append('\n');
    out_.spill();
  }

  void write_left_out() {
    if (shown_.left_out.empty()) return;
    std::uint64_t period = 0;
    for (const auto& row : shown_.left_out) period += row.self.period;
    write_share(shown_.share(period));
    out_.fill(column_gap);
    write_line(faint_ink, fmt::format("in {}{}", counted(shown_.left_out.size(), "more row"),
                                      shown_.rows.size() == style_.most_rows ? " (--rows 0 shows all)" : ""));
  }

  void write_tree_title(const Row& row) {
    const auto& options = all_.options();
    std::string title = options.trees->order == profile::CallOrder::callee ? "Callers of "
                        : options.by_children                              ? "Calls from "
                                                                           : "Paths to ";
    // The last key is usually the most particular, so it goes first and is the last to be cut off.
    for (auto key = keys_.size(); key-- > 0;) title += cell(row, key) + (key > 0 ? " · " : "");
    out_.append('\n');
    inked(bold_ink, [&] { out_.append(style_.width > 0 ? fit_width(title, style_.width) : title); });
    out_.append('\n');
  }

  void write_call(const profile::Call& call, double share, const std::string& guides) {
    const auto& profile = all_.profile();
    const auto& frame = profile[call.frame];
    std::string text = names_.of(frame);
    std::string notes = frame.line > 0 ? " " + names_.of(frame.file_line, false) : "";
    if (frame.kind == store::FrameKind::inlined) notes += " (inlined)";
    auto lead = guides;
    if (style_.width > 0) {
      const auto room = style_.width - std::min(style_.width - 1, share_width + column_gap);
      lead = fit_width(guides, room / 2);
      if (display_width(lead) + display_width(notes) + narrowest_column > room) notes.clear();
      text = fit_width(text, room - display_width(lead) - display_width(notes));
    }
    write_share(share);
    out_.fill(column_gap);
    inked(faint_ink, [&] { out_.append(lead); });
    inked(profile[frame.binary].is_kernel ? kernel_ink : "", [&] { out_.append(text); });
    if (!notes.empty()) inked(faint_ink, [&] { out_.append(notes); });
    out_.append('\n');
    out_.spill();
  }

  /// Only a fork indents: a run of single calls stays in one column, so that deep stacks stay readable.
  void write_tree(const Row& row) {
    write_tree_title(row);
    struct Level {
      std::string guides;  ///< What stands before this call's children.
      std::uint64_t period = 0;
    };
    std::vector<Level> levels{{"", all_.period(row)}};
    const auto& calls = row.calls;
    const auto followed = find_later_siblings(calls);
    const auto count = style_.most_calls > 0 ? std::min(style_.most_calls, calls.size()) : calls.size();
    for (std::size_t index = 0; index < count; ++index) {
      const auto& call = calls[index];
      const bool forks = followed[index] || levels.size() > call.depth + 1;
      levels.resize(call.depth + 1);
      const auto above = levels.back();
      const double share = style_.fractal ? static_cast<double>(call.period) / static_cast<double>(above.period)
                                          : shown_.share(call.period);
      write_call(call, share, above.guides + (!forks ? "" : followed[index] ? "├─ " : "└─ "));
      levels.push_back({above.guides + (!forks ? "" : followed[index] ? "│  " : "   "), call.period});
    }
    if (count < calls.size())
      write_line(faint_ink, fmt::format("… {} (-g shows all)", counted(calls.size() - count, "more line")));
  }

  Output& out_;
  const profile::Rows& all_;
  const ShownRows shown_;
  const ReportStyle& style_;
  const profile::SortKeys& keys_;
  DisplayNames& names_;
  std::vector<std::size_t> widths_;
  std::vector<std::string> companion_titles_;
  std::vector<std::size_t> companion_widths_;
  std::size_t samples_width_ = 0;
  std::size_t period_width_ = 0;
  const Row* last_row_ = nullptr;
  std::string last_numbers_;
};

}  // namespace

void write_report_text(Output& out, const profile::Rows& rows, const ReportStyle& style) {
  Table facts{{{""}, {""}}};
  for (const auto& [name, value] : style.header) facts.add_row({name, value});
  facts.write_text(out, style.width);
  if (style.waits && !style.waits->rows.empty()) {
    constexpr std::size_t leading_rows = 10;
    write_wait_rows_text(out, *style.waits, {leading_rows, style.full_names});
    out.append('\n');
  }
  write_thread_times_text(out, rows.profile().thread_times, style.most_rows);

  DisplayNames names{rows.profile(), style.full_names};
  bool first = facts.empty();
  for (std::size_t event = 0; event < rows.profile().events.size(); ++event) {
    const auto& shown = rows.profile().events[event];
    if (shown.unfiltered.empty() || shown.role.companion_of || (shown.serves_waits && rows.profile().events.size() > 1))
      continue;
    if (!std::exchange(first, false)) out.append('\n');
    EventText{out, rows, event, style, names}.write();
  }
}

}  // namespace hodo::output
