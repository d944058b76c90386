#include "output/terminal/rows_page.hpp"

#include <absl/container/inlined_vector.h>
#include <fmt/core.h>

#include <cstring>

#include "base/core/hash_map.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::output {

std::size_t RowsPage::place_of(std::string_view key) const {
  const profile::SortKeys& keys = all_->options().keys;
  return static_cast<std::size_t>(std::ranges::find(keys, key, &profile::SortKey::name) - keys.begin());
}

bool RowsPage::has(const profile::Row& row, std::size_t key, const std::string& wanted) const {
  return wanted.empty() || all_->profile()[all_->value(row, key)] == wanted;
}

void RowsPage::show(const profile::Rows& all, DisplayNames& names, const RowChoice& choice) {
  all_ = &all;
  names_ = &names;
  choice_ = choice;
  keys_.clear();
  for (const profile::SortKey* key : choice.keys) keys_.push_back(place_of(key->name));
  // A stack has many functions, so their children values cannot be added up.
  has_children_ = all.profile().events[choice.event].has_stacks && std::ranges::count(keys_, place_of("symbol")) != 0;
  const std::size_t thread = place_of("tid");
  const std::size_t binary = place_of("dso");
  rows_.clear();
  HashMap<absl::InlinedVector<store::TextId, 6>, std::size_t> places;
  absl::InlinedVector<store::TextId, 6> values(keys_.size());
  for (const profile::Row& row : all.of_event(choice.event)) {
    if ((!has_children_ && row.self.empty()) || !has(row, thread, choice.thread) || !has(row, binary, choice.binary))
      continue;
    std::ranges::transform(keys_, values.begin(), [&](std::size_t key) { return all.value(row, key); });
    const auto [place, is_new] = places.try_emplace(values, rows_.size());
    if (is_new) rows_.push_back({&row});
    rows_[place->second].self += row.self;
    rows_[place->second].children_period += row.children_period;
  }
  if (!choice.search.empty()) keep_matches();
  std::ranges::stable_sort(rows_, std::greater{}, [&](const JoinedRow& row) {
    return has_children_ && choice.by_children ? row.children_period : row.self.period;
  });
}

/// Only what is shown matches. The full name is looked at first, as shortening is slow.
void RowsPage::keep_matches() {
  const auto contains = [&](const std::string& text) {
    return ::strcasestr(text.c_str(), choice_.search.c_str()) != nullptr;
  };
  std::erase_if(rows_, [&](const JoinedRow& row) {
    return std::ranges::none_of(keys_, [&](std::size_t key) {
      const store::TextId id = all_->value(*row.heaviest, key);
      return contains(all_->profile()[id]) && contains(names_->of(id, all_->options().keys[key]->names_function));
    });
  });
}

std::string RowsPage::value(std::string_view key) const {
  const bool is_known = cursor_ < rows_.size() && place_of(key) < all_->options().keys.size();
  return is_known ? all_->profile()[all_->value(*rows_[cursor_].heaviest, place_of(key))] : "";
}

std::vector<const profile::Group*> RowsPage::groups() const {
  std::vector<const profile::Group*> groups;
  for (const profile::Group& group : all_->profile().groups) {
    const profile::Row row{&group, rows_[cursor_].heaviest->frame_values};
    const auto agrees = [&](std::size_t key) {
      return all_->value(row, key) == all_->value(*rows_[cursor_].heaviest, key);
    };
    if (group.event == choice_.event && has(row, place_of("tid"), choice_.thread) && std::ranges::all_of(keys_, agrees))
      groups.push_back(&group);
  }
  return groups;
}

void RowsPage::draw(ScreenFrame& frame, std::size_t width, std::size_t height) {
  if (rows_.empty() && !choice_.search.empty()) frame.lines.emplace_back("Nothing matches; Esc ends the search");
  if (rows_.empty()) return;
  const profile::EventSummary& event = all_->profile().events[choice_.event];
  const std::uint64_t whole = std::max<std::uint64_t>(event.unfiltered.period, 1);
  std::vector<Table::Column> columns{{"Self", Table::Align::right}, {"±", Table::Align::right}};
  if (has_children_) columns.push_back({"Children", Table::Align::right});
  columns.push_back({"Samples", Table::Align::right});
  for (const profile::SortKey* key : choice_.keys) columns.push_back({std::string{key->title}});
  Table table{std::move(columns)};
  for (auto [place, end] = window(frame, 1, height); place < end; ++place) {
    const auto& [heaviest, self, children_period] = rows_[place];
    const double share = static_cast<double>(self.period) / static_cast<double>(whole);
    std::vector<std::string> cells{
        percent_text(self.period, whole),
        fmt::format("{:.1f}", 100 * profile::sampling_error(share, event.effective_samples))};
    if (has_children_) cells.push_back(percent_text(children_period, whole));
    cells.push_back(with_commas(self.samples));
    for (const std::size_t key : keys_)
      cells.push_back(names_->of(all_->value(*heaviest, key), all_->options().keys[key]->names_function));
    table.add_row(std::move(cells));
  }
  TextBuffer text;
  table.write_text(text, width);
  for (const std::string_view line : split_lines(text.view())) frame.lines.emplace_back(line);
}

}  // namespace hodo::output
