#include "diff/stacks.hpp"

#include <algorithm>

#include "diff/functions.hpp"

namespace hodo::diff {

void StackComparison::add_run(profile::Profile profile, std::size_t event) {
  shown_ = std::move(profile);
  shown_event_ = event;
  const profile::EventSummary& summary = shown_.events[event];
  Run& run =
      runs_.emplace_back(Run{.period = static_cast<double>(summary.selected.period) / summary.effective_samples});
  const auto group = std::ranges::find(shown_.groups, event, &profile::Group::event);
  if (group == shown_.groups.end()) return;
  shown_nodes_ = stacks_.add(group->stacks, catalog_.adopt(shown_.catalog));
  run.totals.resize(stacks_.size());
  for (std::size_t node = 0; node < shown_nodes_.size(); ++node) {
    run.totals[raw(shown_nodes_[node])] += group->stacks[id_at<store::NodeId>(node)].total_period;
  }
}

Series StackComparison::series_of(store::NodeId node) const {
  Series series;
  for (const Run& run : runs_) {
    const auto total = static_cast<double>(raw(node) < run.totals.size() ? run.totals[raw(node)] : 0);
    (series.before.size() < runs_before_ ? series.before : series.after).push_back({total, total * run.period});
  }
  return series;
}

Row StackComparison::compare(store::NodeId node) const {
  const auto& event = shown_.events[shown_event_];
  const auto series = series_of(shown_nodes_[raw(node)]);
  Row row{.event = event.name, .unit = event.counts_nanoseconds ? "ns" : ""};
  // A picture guides the eye and fails no build, so each box is judged by itself.
  const Noise noise = noise_of_part(nature_of(event.name), mean_of(series_of(store::root_node).after));
  row.settle(series, judge(series, noise, 0.05));
  return row;
}

}  // namespace hodo::diff
