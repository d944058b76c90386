#include "output/report/top_frame.hpp"

#include <algorithm>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "output/display_names.hpp"
#include "profile/rows.hpp"

namespace hodo::output {
namespace {

void write_top_losses(TextBuffer& out, const profile::Recent& recent, std::uint64_t samples) {
  if (recent.all_lost == 0) return out.append("No samples lost.\n");
  out.print("LOST {} samples ({}) of these, and {} ({}) since the start. Lower -F or raise -m.\n",
            with_commas(recent.lost), percent_text(recent.lost, samples + recent.lost), with_commas(recent.all_lost),
            percent_text(recent.all_lost, recent.all_samples + recent.all_lost));
}

void write_top_rows(TextBuffer& out, const profile::Recent& recent, std::size_t shown, const TopStyle& style) {
  const profile::EventSummary& event = recent.profile.events[shown];
  const profile::SortKeys& keys = recent.keys;
  const profile::Rows rows{recent.profile, {.keys = keys, .by_children = event.has_stacks && style.by_children}};
  const auto all = rows.of_event(shown);
  if (all.empty()) return;
  DisplayNames names{recent.profile, style.full_names};
  std::vector<Table::Column> columns{{"Self", Table::Align::right}, {"±", Table::Align::right}};
  if (event.has_stacks) columns.push_back({"Children", Table::Align::right});
  columns.push_back({"Samples", Table::Align::right});
  for (const profile::SortKey* key : keys) columns.push_back({std::string{key->title}});
  Table table{std::move(columns)};
  for (const profile::Row& row : all.first(std::min(all.size(), style.rows))) {
    const double share =
        static_cast<double>(row.self.period) / static_cast<double>(std::max<std::uint64_t>(event.selected.period, 1));
    std::vector<std::string> cells{
        percent_text(row.self.period, event.selected.period),
        fmt::format("{:.1f}", 100 * profile::sampling_error(share, event.effective_samples))};
    if (event.has_stacks) cells.push_back(percent_text(row.children_period, event.selected.period));
    cells.push_back(with_commas(row.self.samples));
    for (std::size_t key = 0; key < keys.size(); ++key) {
      cells.push_back(names.of(rows.value(row, key), keys[key]->names_function));
    }
    table.add_row(std::move(cells));
  }
  table.write_text(out, style.width);
}

}  // namespace

void write_top_frame(TextBuffer& out, const profile::Recent& recent, const TopStyle& style) {
  const auto& events = recent.profile.events;
  if (events.empty()) return out.print("Sampling {}...\n", printable(style.subject));
  std::uint64_t samples = 0;
  for (const auto& event : events) samples += event.selected.samples;
  const std::size_t shown = style.event % events.size();
  out.print("{} in {}: {} in the last {}{}\n", printable(events[shown].name), printable(style.subject),
            counted(events[shown].selected.samples, "sample"),
            duration_text(static_cast<double>(recent.profile.duration_ns)), style.frozen ? " (frozen)" : "");
  write_top_losses(out, recent, samples);
  for (const Warning& warning : recent.profile.ledger.warnings()) out.print("! {}\n", printable(warning.message));
  out.append('\n');
  write_top_rows(out, recent, shown, style);
}

}  // namespace hodo::output
