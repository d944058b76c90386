#include "replay/history/call_log.hpp"

#include <algorithm>

namespace hodo::replay {
namespace {

using perfdata::RegionCall;

/// Calls need not nest: the innermost is the open one that began last.
void find_changes(std::span<const RegionCall> calls, std::vector<CallLog::Change>& changes) {
  std::vector<const RegionCall*> open;
  const auto close_until = [&](Timestamp time) {
    while (!open.empty() && open.back()->end <= time) {
      const Timestamp end = open.back()->end;
      while (!open.empty() && open.back()->end <= end) open.pop_back();
      changes.push_back({end, open.empty() ? 0U : open.back()->region});
    }
  };
  for (const RegionCall& call : calls) {
    close_until(call.start);
    open.push_back(&call);
    changes.push_back({call.start, call.region});
  }
  close_until(Timestamp{UINT64_MAX});
}

}  // namespace

CallLog::CallLog(const perfdata::Recording& recording) {
  if (recording.index().count(PERF_RECORD_BPF_EVENT) == 0) return;
  const std::size_t regions = recording.header().region_names().size();
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment /*moment*/) {
    perfdata::for_each_own_item<RegionCall>(record, [&](const RegionCall& call) {
      if (call.region < regions && call.start <= call.end) calls_.push_back(call);
    });
  });
  std::ranges::sort(calls_, [](const RegionCall& a, const RegionCall& b) {
    return std::tie(a.tid, a.start, b.end, a.region) < std::tie(b.tid, b.start, a.end, b.region);
  });
  for (auto first = calls_.begin(); first != calls_.end();) {
    const auto last = std::ranges::upper_bound(first, calls_.end(), first->tid, {}, &RegionCall::tid);
    find_changes({first, last}, changes_[first->tid]);
    first = last;
  }
}

std::uint32_t CallLog::region_at(Tid tid, Timestamp time, Timestamp& until) const {
  const auto thread = changes_.find(tid);
  if (thread == changes_.end()) return 0;
  const auto& changes = thread->second;
  const auto next = std::ranges::upper_bound(changes, time, {}, &Change::time);
  if (next != changes.end()) until = std::min(until, next->time);
  return next == changes.begin() ? 0 : next[-1].region;
}

}  // namespace hodo::replay
