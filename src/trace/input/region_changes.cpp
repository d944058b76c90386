#include "trace/input/region_changes.hpp"

#include "trace/input/trace_input.hpp"

namespace hodo::trace {

std::uint32_t RegionChanges::region_at(Tid tid, pt::Tsc tsc, pt::Tsc& until) const {
  if (empty() || !input_.timed()) return 0;
  Timestamp next{UINT64_MAX};
  const std::uint32_t region = log_.region_at(tid, input_.time_of(tsc), next);
  until = std::min(until, std::max(input_.first_tsc_at(next), tsc + 1));
  return region;
}

void RegionChanges::add_times_to(std::vector<pt::Tsc>& times) const {
  for (const auto& [tid, changes] : log_.changes()) {
    for (const replay::CallLog::Change& change : changes) times.push_back(input_.first_tsc_at(change.time));
  }
}

}  // namespace hodo::trace
