#include "analysis/collector.hpp"

#include <utility>

namespace hodo::analysis {

Collector::Collector(const replay::Session& session, const replay::Columns& columns, const profile::SortKeys& keys,
                     bool timeline)
    : session_{session},
      timeline_{timeline},
      is_by_time_{std::ranges::count(keys, profile::sort_key("time")) != 0},
      frames_{columns},
      key_(1 + keys.size()) {
  for (const profile::SortKey* key : keys) {
    keys_.push_back(key->is_field ? nullptr : &reader_of(*key));
    fields_.push_back(key->is_field ? std::make_unique<FieldReader>(session, *key) : nullptr);
  }
}

std::vector<std::string> Collector::describe(const RawGroup& group) const {
  std::vector<std::string> values;
  values.reserve(keys_.size());
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const std::uint64_t number = group.key[index + 1];
    values.push_back(keys_[index] != nullptr ? keys_[index]->describe(session_, number)
                                             : fields_[index]->describe(number));
  }
  return values;
}

inline Collector::RawGroup& Collector::group_of(const store::Sample& sample) {
  std::uint64_t changes = std::exchange(key_[0], raw(sample.event->id)) ^ raw(sample.event->id);
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const auto number =
        keys_[index] != nullptr ? keys_[index]->number(session_.history(), sample) : fields_[index]->number(sample);
    changes |= std::exchange(key_[index + 1], number) ^ number;
  }
  if (changes == 0 && last_group_) [[likely]]
    return *last_group_;
  auto& group = groups_by_key_[key_];
  if (!group) group = &groups_.emplace_back(RawGroup{.key = key_});
  return *(last_group_ = group);
}

void Collector::add(const store::Sample& sample) {
  // A wait is shared out among the steps that it spans, and counts in the first.
  if (is_by_time_ && sample.wait != nullptr &&
      raw(sample.time) % profile::time_quantum_ns + sample.period > profile::time_quantum_ns) [[unlikely]] {
    store::Sample part = sample;
    for (std::uint64_t rest = sample.period; rest != 0;
         rest -= part.period, part.time = part.time + part.period, part.count = 0) {
      part.period = std::min(rest, profile::time_quantum_ns - raw(part.time) % profile::time_quantum_ns);
      add(part);
    }
    return;
  }
  const Weight weight{sample.count, sample.period};
  RawGroup& group = group_of(sample);
  const store::NodeId node = frames_.node_of(group.stacks, sample);
  group.stacks.tree.add(node, weight);
  if (!timeline_) return;
  sample.wait != nullptr ? group.timeline.add_interval(sample.tid, sample.time, node, weight)
                         : group.timeline.add(sample.tid, sample.time, node, weight);
  if (auto& thread = threads_[sample.tid]; sample.time >= thread.last_seen) {
    thread = {sample.pid, sample.comm, sample.time};
  }
}

}  // namespace hodo::analysis
