#include "trace/input/region_changes.hpp"

#include <algorithm>

namespace hodo::trace {

RegionChanges::RegionChanges(const perfdata::Recording& recording) {
  if (recording.index().count(PERF_RECORD_BPF_EVENT) == 0) return;
  const std::size_t regions = recording.header().region_names().size();
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment /*moment*/) {
    if (record.header.type != PERF_RECORD_BPF_EVENT) return;
    Cursor body{record.body};
    const auto head = body.read<perfdata::RegionChangesHead>();
    if (head.type != PERF_BPF_EVENT_UNKNOWN || head.tag != perfdata::RegionChangesHead{}.tag) return;
    const Bytes changes = body.take(head.count, sizeof(perfdata::RegionChange));
    for (std::size_t at = 0; at < changes.size(); at += sizeof(perfdata::RegionChange)) {
      const auto change = load<perfdata::RegionChange>(&changes[at]);
      if (change.region < regions) threads_[Tid{head.tid}].push_back(change);
    }
  });
  for (auto& [tid, changes] : threads_) std::ranges::stable_sort(changes, {}, &perfdata::RegionChange::tsc);
}

std::uint32_t RegionChanges::region_at(Tid tid, pt::Tsc tsc, pt::Tsc& until) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return 0;
  const auto& changes = thread->second;
  const auto next = std::ranges::upper_bound(changes, tsc, {}, &perfdata::RegionChange::tsc);
  if (next != changes.end()) until = std::min(until, next->tsc);
  return next == changes.begin() ? 0 : static_cast<std::uint32_t>(next[-1].region);
}

void RegionChanges::add_times_to(std::vector<pt::Tsc>& times) const {
  for (const auto& [tid, changes] : threads_) {
    for (const perfdata::RegionChange& change : changes) times.push_back(change.tsc);
  }
}

}  // namespace hodo::trace
