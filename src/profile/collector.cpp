#include "profile/collector.hpp"

#include <algorithm>

#include "replay/scan/session.hpp"

namespace hodo::profile {
namespace {

constexpr FrameId no_frame{UINT32_MAX};

replay::FilterOptions without_function_filters(replay::FilterOptions options) {
  options.dsos.clear();
  options.symbols.clear();
  return options;
}

}  // namespace

Collector::Collector(const replay::Session& session, const Request& request, SortKeys group_keys,
                     const std::vector<bool>& wanted_events)
    : history_{session.history()},
      request_{request},
      group_keys_{std::move(group_keys)},
      counts_branches_{request.counts_branches()},
      sample_filter_{without_function_filters(request.filter), session.recording()},
      function_filter_{{.dsos = request.filter.dsos, .symbols = request.filter.symbols}, session.recording()},
      key_(1 + group_keys_.size()) {
  for (const bool wanted : wanted_events) totals_.push_back({.wanted = wanted});
}

void Collector::add(const replay::Sample& sample) {
  auto& totals = totals_[raw(sample.event->id)];
  if (!totals.wanted) return;
  const auto period = static_cast<double>(sample.period);
  totals.periods += period;
  totals.squared_periods += sample.count > 1 ? sample.squared_periods : period * period;
  if (!counts_branches_) {
    totals.has_stacks |= !sample.stack.empty();
    return count(sample, nullptr, {sample.count, sample.period});
  }
  // As in perf, a branch weighs 1 and stands at its target.
  auto at_target = sample;
  at_target.stack = {};
  for (const auto& branch : sample.branches) {
    at_target.leaf = branch.to;
    count(at_target, &branch, {1, 1});
  }
}

inline void Collector::count(const replay::Sample& sample, const replay::Branch* branch, Weight weight) {
  auto& totals = totals_[raw(sample.event->id)];
  totals.unfiltered += weight;
  if (!sample_filter_.accepts(sample)) return;
  if (function_filter_.accepts(sample)) {
    totals.selected += weight;
  } else if (!request_.keep_unselected_stacks) {
    return;
  }

  auto& group = group_of(sample, branch);
  const auto node = node_of(group, sample.leaf, sample.stack);
  group.stacks.add(node, weight);
  first_time_ = std::min(first_time_, sample.time);
  last_time_ = std::max(last_time_, sample.time);
  if (!request_.timeline) return;
  group.timeline.add(sample.tid, sample.time, node, weight);
  if (auto& thread = threads_[sample.tid]; sample.time >= thread.last_seen)
    thread = {sample.pid, sample.comm, sample.time};
}

inline Collector::RawGroup& Collector::group_of(const replay::Sample& sample, const replay::Branch* branch) {
  std::uint64_t changes = std::exchange(key_[0], raw(sample.event->id)) ^ raw(sample.event->id);
  for (std::size_t index = 0; index < group_keys_.size(); ++index) {
    const auto& key = *group_keys_[index];
    const auto number = key.of_sample    ? key.of_sample(sample)
                        : key.of_process ? key.of_process(history_, sample)
                                         : key.of_branch(*branch);
    changes |= std::exchange(key_[index + 1], number) ^ number;
  }
  if (changes == 0 && last_group_) [[likely]]
    return *last_group_;
  auto& group = groups_by_key_[key_];
  if (!group) group = &groups_.emplace_back(RawGroup{.key = key_});
  return *(last_group_ = group);
}

inline NodeId Collector::node_of(RawGroup& group, const replay::Frame& leaf, std::span<const replay::Frame> stack) {
  auto& last = group.last_stack;
  std::size_t shared = 0;
  const auto most_shared = std::min(last.size(), stack.size());
  while (shared < most_shared && last[shared].first == stack[stack.size() - 1 - shared].location) ++shared;

  auto node = shared > 0 ? last[shared - 1].second : root_node;
  last.resize(stack.size());
  // Each step depends on the one before, but what the steps read can be fetched side by side.
  for (const auto& frame : stack.first(stack.size() - shared)) {
    if (frame.location->index < expansions_.size()) __builtin_prefetch(&expansions_[frame.location->index]);
  }
  for (; shared < stack.size(); ++shared) {
    const auto* location = stack[stack.size() - 1 - shared].location;
    node = descend(group.stacks, node, *location);
    last[shared] = {location, node};
  }
  // A stack lacks the sampled function if it covers only user space, or was taken after a precise sample's skid.
  if (stack.empty() || (stack[0].location != leaf.location && stack[0].location->function != leaf.location->function))
    node = descend(group.stacks, node, *leaf.location);
  return node;
}

inline NodeId Collector::descend(StackTreeBuilder& stacks, NodeId node, const replay::Location& location) {
  if (location.index >= expansions_.size() || expansions_[location.index].location != &location) [[unlikely]]
    expand(location);
  auto& expansion = expansions_[location.index];
  if (expansion.stacks == &stacks && expansion.from == node) return expansion.to;
  expansion.stacks = &stacks;
  expansion.from = node;
  for (const auto frame : std::span{expanded_}.subspan(expansion.begin, expansion.count))
    node = stacks.child(node, frame);
  return expansion.to = node;
}

void Collector::expand(const replay::Location& location) {
  if (location.index >= expansions_.size()) expansions_.resize(2 * location.index + 1);
  expansions_[location.index] = {&location, static_cast<std::uint32_t>(expanded_.size()),
                                 static_cast<std::uint32_t>(1 + location.inlined.size())};
  const bool keeps_offset = request_.detail == Detail::addresses || location.kind == replay::Function::Kind::unresolved;
  const auto add_frame = [&](const replay::Function* function, const symbols::SourceLine& position) {
    expanded_.push_back(frame_id({function, request_.detail >= Detail::lines ? position : symbols::SourceLine{},
                                  keeps_offset ? location.offset : FileOffset{}}));
  };
  add_frame(location.function, location.inlined.empty() ? location.line : location.position);
  std::for_each(location.inlined.rbegin(), location.inlined.rend(),
                [&](const auto& frame) { add_frame(frame.function, frame.position); });
}

FrameId Collector::frame_id(const RawFrame& frame) {
  if (request_.detail == Detail::functions) {
    const std::size_t function = raw(frame.function->id);
    if (function >= frame_of_function_.size()) frame_of_function_.resize(2 * function + 1, no_frame);
    FrameId& known = frame_of_function_[function];
    if (known == no_frame) {
      known = id_at<FrameId>(frames_.size());
      frames_.push_back(frame);
    }
    return known;
  }
  const auto [found, added] = frame_ids_.try_emplace(
      {frame.function, frame.position.file.data(), frame.position.line, frame.offset}, id_at<FrameId>(frames_.size()));
  if (added) frames_.push_back(frame);
  return found->second;
}

}  // namespace hodo::profile
