#include "diff/stacks.hpp"

#include <absl/hash/hash.h>

#include "diff/functions.hpp"

namespace hodo::diff {

void StackComparison::add_run(profile::Profile profile) {
  auto& readings = runs_.emplace_back();
  shown_ = std::move(profile);
  shown_paths_.assign(1, Path{});
  if (shown_.groups.empty()) return;

  std::vector<Path> names;
  for (const auto& frame : shown_.frames) {
    const bool is_unnamed = frame.kind == profile::FrameKind::unresolved;
    names.push_back(absl::HashOf(is_unnamed ? unnamed_code(shown_[shown_[frame.binary].name]) : shown_[frame.name]));
  }
  const auto& event = shown_.events[shown_.groups.front().event];
  const auto& tree = shown_.groups.front().stacks;
  const double period = static_cast<double>(event.selected.period) / event.effective_samples;
  const auto add = [&](Path path, std::uint64_t total) {
    auto& reading = readings[path];
    reading.value += static_cast<double>(total);
    reading.variance += static_cast<double>(total) * period;
  };
  add(Path{}, tree[profile::root_node].total_period);
  tree.for_each_node([&](profile::NodeId, const profile::StackTree::Node& node) {
    shown_paths_.push_back(absl::HashOf(shown_paths_[raw(node.parent)], names[raw(node.frame)]));
    add(shown_paths_.back(), node.total_period);
  });
}

Row StackComparison::compare(profile::NodeId node) const {
  const auto series_of = [this](Path path) {
    Series series;
    for (std::size_t run = 0; run < runs_before_ + runs_after_; ++run) {
      const auto found = runs_[run].find(path);
      (run < runs_before_ ? series.before : series.after)
          .push_back(found == runs_[run].end() ? Reading{} : found->second);
    }
    return series;
  };
  const auto& event = shown_.events[shown_.main_event()];
  const auto series = series_of(shown_paths_[raw(node)]);
  Row row{.event = event.name, .unit = event.counts_nanoseconds ? "ns" : ""};
  // A picture guides the eye and fails no build, so each box is judged by itself.
  row.settle(series, judge(series, noise_of_part(nature_of(event.name), mean_of(series_of(Path{}).after)), 0.05));
  return row;
}

}  // namespace hodo::diff
