#include "output/report/report.hpp"

#include <algorithm>

namespace hodo::output {

ShownRows::ShownRows(const profile::Rows& all, std::size_t event_index, const ReportStyle& style)
    : event{all.profile().events[event_index]},
      children{style.children && event.has_stacks},
      rows{all.of_event(event_index)},
      companions{all, event_index},
      whole_{style.relative ? event.selected.period : event.unfiltered.period} {
  if (!style.callers_only_rows) {
    const auto last = std::find_if(rows.rbegin(), rows.rend(), [](const auto& row) { return !row.self.empty(); });
    rows = {rows.begin(), last.base()};
  }
  const auto candidates = rows;
  const auto is_light = [&](const auto& row) { return share(all.period(row)) < style.least_share; };
  rows = {rows.begin(), std::find_if_not(rows.rbegin(), rows.rend(), is_light).base()};
  if (style.most_rows > 0) rows = rows.first(std::min(rows.size(), style.most_rows));
  left_out = candidates.subspan(rows.size());
}

double ShownRows::share(std::uint64_t period) const {
  return whole_ == 0 ? 0 : static_cast<double>(period) / static_cast<double>(whole_);
}

double ShownRows::error(const profile::Row& row) const {
  // The effective count is of the whole event; a smaller whole rests on fewer samples.
  const double part = whole_ == 0 ? 1 : static_cast<double>(whole_) / static_cast<double>(event.unfiltered.period);
  return profile::sampling_error(share(row.self.period), event.effective_samples * part);
}

}  // namespace hodo::output
