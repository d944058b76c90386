#include "trace/samples/scan_selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/core/error.hpp"
#include "symbols/names.hpp"

namespace hodo::trace {

ScanSelection::ScanSelection(const TraceInput& input, replay::Filter& filter) : input_{input}, filter_{filter} {
  if (!input.timed() && (!filter.times().empty() || filter.names_regions())) {
    throw Error{fmt::format("cannot choose a time or a region in '{}'", input.recording().name()),
                "its trace has no time", "record with tsc"};
  }
  for (const auto& [first, last] : filter.times()) {
    time_limits_.push_back(input.first_tsc_at(first));
    if (raw(last) != UINT64_MAX) time_limits_.push_back(input.first_tsc_at(last + 1U));
  }
  std::ranges::sort(time_limits_);
  changes_ = time_limits_;
  if (filter.names_regions()) input.regions().add_times_to(changes_);
  std::ranges::sort(changes_);
}

bool ScanSelection::selects(const Lane& lane, pt::Tsc tsc, pt::Tsc& until) {
  if (const auto next = std::ranges::upper_bound(time_limits_, tsc); next != time_limits_.end()) {
    until = std::min(until, *next);
  }
  const ThreadState thread = input_.history().thread_at(lane.pid, lane.tid, lane.moment);
  store::Sample context{
      .time = input_.time_of(tsc), .pid = thread.pid, .tid = lane.tid, .cpu = lane.cpu, .comm = thread.comm};
  if (filter_.names_regions()) context.region = input_.regions().region_at(lane.tid, tsc, until);
  return filter_.accepts_context(context);
}

bool ScanSelection::selects(const pt::FunctionName& function) {
  if (filter_.accepts_all_functions()) return true;
  const auto& modules = input_.history().modules().all();
  const auto module = std::ranges::find(modules, function.module, &Module::path);
  const Module unmapped{.path = "[unknown]", .name = "[unknown]"};
  const Module& holder = module != modules.end() ? *module : unmapped;
  if (!function.name.empty()) return filter_.accepts(symbols::demangle(function.name), holder);
  // As the profile names it, and as reports do.
  return filter_.accepts(fmt::format("{:#x}", function.entry_offset), holder) ||
         filter_.accepts(symbols::name_by_offset(holder.name, function.entry_offset), holder);
}

}  // namespace hodo::trace
