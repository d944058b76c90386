#include "output/report/top_frame.hpp"

#include <algorithm>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "symbols/names.hpp"

namespace hodo::output {
namespace {

using profile::LiveProfile;

void write_top_losses(TextBuffer& out, const LiveProfile& profile, std::uint64_t samples) {
  if (profile.all_lost() == 0) return out.append("No samples lost.\n");
  out.print("LOST {} samples ({}) of these, and {} ({}) since the start. Lower -F or raise -m.\n",
            with_commas(profile.lost()), percent_text(profile.lost(), samples + profile.lost()),
            with_commas(profile.all_lost()),
            percent_text(profile.all_lost(), profile.all_samples() + profile.all_lost()));
}

void write_top_rows(TextBuffer& out, LiveProfile::Table& shown, const profile::SortKeys& keys, const TopStyle& style) {
  const profile::Event& event = shown.event;
  if (event.has_stacks && style.by_children) {
    std::stable_sort(shown.rows.begin(), shown.rows.end(), [](const auto& left, const auto& right) {
      return left.figures.children_period > right.figures.children_period;
    });
  }
  std::vector<Table::Column> columns{{"Self", Table::Align::right}, {"±", Table::Align::right}};
  if (event.has_stacks) columns.push_back({"Children", Table::Align::right});
  columns.push_back({"Samples", Table::Align::right});
  for (const profile::SortKey* key : keys) columns.push_back({std::string{key->title}});
  Table table{std::move(columns)};
  for (const auto& [values, figures] : std::span{shown.rows}.first(std::min(shown.rows.size(), style.rows))) {
    const double share = static_cast<double>(figures.self.period) /
                         static_cast<double>(std::max<std::uint64_t>(event.selected.period, 1));
    std::vector<std::string> cells{
        percent_text(figures.self.period, event.selected.period),
        fmt::format("{:.1f}", 100 * profile::sampling_error(share, event.effective_samples))};
    if (event.has_stacks) cells.push_back(percent_text(figures.children_period, event.selected.period));
    cells.push_back(with_commas(figures.self.samples));
    for (std::size_t key = 0; key < keys.size(); ++key) {
      cells.emplace_back(keys[key]->names_function && !style.full_names ? symbols::shorten(values[key]) : values[key]);
    }
    table.add_row(std::move(cells));
  }
  table.write_text(out, style.width);
}

}  // namespace

void write_top_frame(TextBuffer& out, const LiveProfile& profile, const TopStyle& style) {
  auto tables = profile.tables();
  if (tables.empty()) return out.print("Sampling {}...\n", printable(style.subject));
  std::uint64_t samples = 0;
  for (const auto& table : tables) samples += table.event.selected.samples;
  LiveProfile::Table& shown = tables[style.event % tables.size()];
  out.print("{} in {}: {} in the last {}{}\n", printable(shown.event.name), printable(style.subject),
            counted(shown.event.selected.samples, "sample"), duration_text(static_cast<double>(profile.duration_ns())),
            style.frozen ? " (frozen)" : "");
  write_top_losses(out, profile, samples);
  const Ledger ledger = profile.ledger();
  for (const Warning& warning : ledger.warnings()) out.print("! {}\n", printable(warning.message));
  out.append('\n');
  if (!shown.rows.empty()) write_top_rows(out, shown, profile.keys(), style);
}

}  // namespace hodo::output
