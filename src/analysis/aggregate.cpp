#include "analysis/aggregate.hpp"

#include <algorithm>
#include <map>

#include "analysis/describe.hpp"
#include "base/core/parallel.hpp"

namespace hodo::analysis {

namespace {

/// Moves the totals of each event to the first of its name on any core, and points its index there.
void join_core_types(const store::Account& account, std::vector<profile::EventSummary>& events,
                     std::vector<std::size_t>& indexes) {
  std::map<std::string, std::size_t> first_of_name;
  for (std::size_t id = 0; id < indexes.size(); ++id) {
    const perfdata::Event& event = account.events[id].event;
    const std::string name = event.name_on_any_core();
    if (!account.events[id].wanted || name.empty() || event.earlier_namesakes != 0) continue;
    if (events[indexes[id]].unfiltered.samples == 0) continue;
    const auto [first, is_new] = first_of_name.try_emplace(name, indexes[id]);
    if (is_new) continue;
    profile::EventSummary& whole = events[first->second];
    profile::EventSummary& part = events[std::exchange(indexes[id], first->second)];
    whole.name = name;
    whole.has_stacks |= part.has_stacks;
    whole.selected += std::exchange(part.selected, {});
    whole.unfiltered += std::exchange(part.unfiltered, {});
    whole.effective_samples += std::exchange(part.effective_samples, 0);
    part.is_placeholder = true;
  }
}

}  // namespace

bool Request::counts_branches() const { return std::ranges::any_of(keys, &profile::SortKey::of_branch); }

Aggregation::Aggregation(replay::Session& session, const Request& request, unsigned workers)
    : session_{session},
      query_{request.query},
      timeline_{request.timeline},
      joins_core_types_{request.joins_core_types} {
  query_.counts_branches = request.counts_branches();
  query_.columns.context |= timeline_;
  for (const profile::SortKey* key : request.keys) {
    query_.columns.lines |= key->innermost;
    if (key->of_frame != nullptr) continue;
    group_keys_.push_back(key);
    query_.columns.context |= key->is_field || reader_of(*key).needs_context;
    query_.columns.data |= !key->is_field && reader_of(*key).needs_data;
  }
  while (collectors_.size() < workers) collectors_.emplace_back(session, query_.columns, group_keys_, timeline_);
}

profile::Profile Aggregation::finish(const store::Account& account) {
  profile::Profile profile = describe_scan(session_, query_, group_keys_, account);
  std::vector<const WorkerFrames*> frames;
  for (const Collector& collector : collectors_) frames.push_back(&collector.frames());
  ids_ = make_catalog(session_, frames, profile.catalog);
  if (timeline_ && account.delivered > 0) {
    bucket_shift_ = profile::TimelineBuilder::shift_for(account.first_time, account.last_time);
    first_bucket_ = raw(account.first_time) >> bucket_shift_;
    profile.timeline_start = Timestamp{first_bucket_ << bucket_shift_};
    profile.bucket_ns = profile.duration_ns > 0 ? std::uint64_t{1} << bucket_shift_ : 0;
    profile.bucket_count = static_cast<std::uint32_t>((raw(account.last_time) >> bucket_shift_) - first_bucket_ + 1);
    add_threads(profile);
  }
  const auto parts = name_groups(profile, account);
  parallel_for(session_.workers(), parts.size(),
               [&](unsigned, std::size_t index) { join_group(parts[index], profile.groups[index]); });
  return profile;
}

void Aggregation::add_threads(profile::Profile& profile) {
  std::map<Tid, Collector::RawThread> threads;
  for (const auto& collector : collectors_) {
    for (const auto& [tid, thread] : collector.threads()) {
      if (auto& known = threads[tid]; thread.last_seen >= known.last_seen) known = thread;
    }
  }
  for (const auto& [tid, thread] : threads) {
    thread_indexes_[tid] = static_cast<std::uint32_t>(profile.threads.size());
    profile.threads.push_back({thread.pid, tid, profile.catalog.texts.intern(thread.comm->name)});
  }
}

std::vector<std::vector<Aggregation::Part>> Aggregation::name_groups(profile::Profile& profile,
                                                                     const store::Account& account) {
  auto event_indexes = indexes_of_wanted(account);
  if (joins_core_types_) join_core_types(account, profile.events, event_indexes);
  std::map<std::pair<std::size_t, std::vector<std::string>>, std::vector<Part>> by_name;
  for (std::size_t worker = 0; worker < collectors_.size(); ++worker) {
    for (auto& group : collectors_[worker].groups()) {
      by_name[{event_indexes[group.key[0]], collectors_[worker].describe(group)}].push_back({worker, &group});
    }
  }
  std::vector<std::vector<Part>> parts;
  for (auto& [name, own_parts] : by_name) {
    auto& group = profile.groups.emplace_back(profile::Group{.event = name.first});
    for (const auto& value : name.second) group.values.push_back(profile.catalog.texts.intern(value));
    parts.push_back(std::move(own_parts));
  }
  return parts;
}

void Aggregation::join_group(const std::vector<Part>& parts, profile::Group& group) const {
  std::vector<store::StackTreeBuilder::Part> trees;
  trees.reserve(parts.size());
  for (const auto& [worker, part] : parts) trees.push_back({&part->stacks.tree, ids_.by_worker[worker]});
  group.stacks = store::StackTreeBuilder::join(trees);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    Collector::RawGroup& part = *parts[index].group;
    part.timeline.for_each_bucket([&](Tid tid, Timestamp time, const std::vector<profile::Slice::Cell>& cells) {
      const auto bucket = static_cast<std::uint32_t>((raw(time) >> bucket_shift_) - first_bucket_);
      auto& slice = group.slices.emplace_back(profile::Slice{thread_indexes_.at(tid), bucket, cells});
      for (auto& cell : slice.cells) cell.node = trees[index].ids[raw(cell.node)];
    });
    part = {};
  }
  compact(group.slices);
}

profile::Profile aggregate(replay::Session& session, const Request& request) {
  Aggregation aggregation{session, request, session.workers()};
  return aggregation.finish(session.scan(aggregation.query(), {aggregation.sinks()}));
}

}  // namespace hodo::analysis
