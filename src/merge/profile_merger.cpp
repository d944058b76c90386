#include "merge/profile_merger.hpp"

#include <algorithm>
#include <numeric>

#include "profile/rows.hpp"

namespace hodo::merge {
namespace {

void add_stacks(profile::StackTreeBuilder& sum, const profile::StackTree& part,
                const std::vector<profile::FrameId>& frames) {
  std::vector<profile::NodeId> ours(part.size(), profile::root_node);
  part.for_each_node([&](profile::NodeId id, const profile::StackTree::Node& node) {
    ours[raw(id)] = sum.child(ours[raw(node.parent)], frames[raw(node.frame)]);
    sum.add(ours[raw(id)], node.self);
  });
}

}  // namespace

std::vector<profile::FrameId> ProfileMerger::adopt_frames(const profile::Profile& part) {
  const profile::TextId empty = sum_.texts.intern("");
  std::vector<profile::FrameId> ids;
  ids.reserve(part.frames.size());
  for (const profile::Frame& frame : part.frames) {
    const profile::Binary& binary = part[frame.binary];
    const auto binary_name = sum_.texts.intern(part[binary.name]);
    const auto [binary_id, new_binary] =
        binary_ids_.try_emplace(binary_name, id_at<profile::BinaryId>(sum_.binaries.size()));
    if (new_binary) sum_.binaries.push_back({binary_name, binary.path, binary.build_id, binary.is_kernel});

    const auto name = sum_.texts.intern(part[frame.name]);
    const auto [frame_id, new_frame] = frame_ids_.try_emplace(std::tuple{name, binary_id->second, frame.kind},
                                                              id_at<profile::FrameId>(sum_.frames.size()));
    if (new_frame) sum_.frames.push_back({name, binary_id->second, frame.kind, empty, empty, empty});
    ids.push_back(frame_id->second);
  }
  return ids;
}

ProfileMerger::EventSum& ProfileMerger::adopt_event(const profile::Event& event) {
  auto same = std::find_if(sum_.events.begin(), sum_.events.end(), [&](auto& ours) { return ours.name == event.name; });
  if (same == sum_.events.end()) {
    same = sum_.events.insert(same, {.name = event.name, .counts_nanoseconds = event.counts_nanoseconds});
    events_.emplace_back();
  }
  same->has_stacks |= event.has_stacks;
  same->selected += event.selected;
  same->unfiltered += event.unfiltered;
  same->effective_samples += event.effective_samples;
  return events_[static_cast<std::size_t>(same - sum_.events.begin())];
}

void ProfileMerger::add_to(Tally& tally, Weight weight) const {
  tally.weight += weight;
  tally.periods.add(static_cast<double>(weight.period), ranks_.back());
  if (tally.unbroken + 1 == ranks_.size()) ++tally.unbroken;
}

void ProfileMerger::add(const std::string& file, const JobPlace& place, const profile::Profile& part) {
  const auto rank = roster_.admit(file, place, part.duration_ns);
  if (!rank) return;
  roster_.relay(*rank, part.ledger);
  if (ranks_.empty()) sum_.command_line = part.command_line;
  ranks_.push_back(*rank);
  sum_.duration_ns = std::max(sum_.duration_ns, part.duration_ns);

  const auto frames = adopt_frames(part);
  const profile::Rows rows{part, {.keys = profile::parse_sort_keys("dso,symbol")}};
  for (std::size_t event = 0; event < part.events.size(); ++event) {
    if (part.events[event].unfiltered.samples == 0) continue;
    EventSum& sum = adopt_event(part.events[event]);
    add_to(sum.all, part.events[event].selected);
    for (const profile::Group& group : part.groups) {
      if (group.event == event) add_stacks(sum.stacks, group.stacks, frames);
    }
    for (const profile::Row& row : rows.of_event(event)) {
      const auto text = [&](std::size_t key) { return sum_.texts.intern(part[rows.value(row, key)]); };
      if (row.self.samples > 0) add_to(sum.functions[{text(0), text(1)}], row.self);
    }
  }
}

counting::Spread ProfileMerger::completed(const Tally& tally) const {
  counting::Spread periods = tally.periods;
  if (periods.count < ranks_.size()) periods.add_zeros(ranks_.size() - periods.count, ranks_[tally.unbroken]);
  return periods;
}

/// Puts the frames in order of name, as a Profile has them. Returns each one's new id.
std::vector<profile::FrameId> ProfileMerger::sort_frames() {
  std::vector<std::size_t> order(sum_.frames.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](std::size_t index) {
    const profile::Frame& frame = sum_.frames[index];
    return std::tie(sum_[frame.name], sum_[sum_[frame.binary].name], frame.kind);
  };
  std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) { return key(left) < key(right); });
  std::vector<profile::FrameId> new_ids(order.size());
  std::vector<profile::Frame> sorted;
  sorted.reserve(order.size());
  for (const std::size_t index : order) {
    new_ids[index] = id_at<profile::FrameId>(sorted.size());
    sorted.push_back(sum_.frames[index]);
  }
  sum_.frames = std::move(sorted);
  return new_ids;
}

MergedProfile ProfileMerger::finish() && {
  MergedProfile merged{.summary = roster_.finish(sum_.ledger)};
  sum_.source = std::to_string(ranks_.size()) + " ranks";
  const auto new_ids = sort_frames();
  for (std::size_t event = 0; event < events_.size(); ++event) {
    profile::StackTreeBuilder::Part renamed{&events_[event].stacks, new_ids};
    sum_.groups.push_back({.event = event, .stacks = profile::StackTreeBuilder::join({&renamed, 1})});

    auto& functions = merged.events.emplace_back(MergedEvent{completed(events_[event].all), {}}).functions;
    for (const auto& [names, tally] : events_[event].functions) {
      functions.push_back({names.second, names.first, tally.weight, completed(tally)});
    }
    std::sort(functions.begin(), functions.end(), [&](const MergedFunction& left, const MergedFunction& right) {
      return std::tie(right.self.period, sum_[left.symbol], sum_[left.binary]) <
             std::tie(left.self.period, sum_[right.symbol], sum_[right.binary]);
    });
  }
  merged.profile = std::move(sum_);
  return merged;
}

}  // namespace hodo::merge
