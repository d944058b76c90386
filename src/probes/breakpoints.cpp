#include "probes/breakpoints.hpp"

#include <linux/hw_breakpoint.h>

#include <algorithm>

namespace hodo::probes {

std::optional<std::vector<RuntimeAddress>> addresses_in(Pid pid, std::span<const std::span<const Site>> places) {
  const auto mappings = mappings_of(pid);
  std::vector<RuntimeAddress> addresses;
  for (const auto place : places) {
    const Site& site = place.front();
    const auto found = std::ranges::find_if(mappings, [&](const ProcessMapping& mapping) {
      return site.image->is_mapped_by(mapping) && raw(site.offset) - mapping.offset < mapping.end - mapping.start;
    });
    if (found == mappings.end()) return std::nullopt;
    addresses.push_back(RuntimeAddress{found->start + raw(site.offset) - found->offset});
  }
  return addresses;
}

perf_event_attr breakpoint_attr(RuntimeAddress address) {
  perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT};
  attr.bp_type = HW_BREAKPOINT_X;
  attr.bp_addr = raw(address);
  attr.bp_len = sizeof(long);
  attr.exclude_kernel = attr.exclude_hv = 1;
  return attr;
}

}  // namespace hodo::probes
