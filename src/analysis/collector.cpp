#include "analysis/collector.hpp"

#include <utility>

namespace hodo::analysis {

inline Collector::RawGroup& Collector::group_of(const store::Sample& sample) {
  std::uint64_t changes = std::exchange(key_[0], raw(sample.event->id)) ^ raw(sample.event->id);
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const auto number = keys_[index]->number(history_, sample);
    changes |= std::exchange(key_[index + 1], number) ^ number;
  }
  if (changes == 0 && last_group_) [[likely]]
    return *last_group_;
  auto& group = groups_by_key_[key_];
  if (!group) group = &groups_.emplace_back(RawGroup{.key = key_});
  return *(last_group_ = group);
}

void Collector::add(const store::Sample& sample) {
  const Weight weight{sample.count, sample.period};
  RawGroup& group = group_of(sample);
  const store::NodeId node = frames_.node_of(group.stacks, sample);
  group.stacks.tree.add(node, weight);
  if (!timeline_) return;
  group.timeline.add(sample.tid, sample.time, node, weight);
  if (auto& thread = threads_[sample.tid]; sample.time >= thread.last_seen) {
    thread = {sample.pid, sample.comm, sample.time};
  }
}

}  // namespace hodo::analysis
