#pragma once

#include <string_view>
#include <vector>

namespace hodo::kernel {

/// CPUs in order, from a list such as "2,0-1" or LIKWID's forms: "S0:0-3" by place in a domain, where each core's first
/// CPU comes before any second; "E:N:4" or "E:N:4:CHUNK:STRIDE", where a core's CPUs are neighbours; and several joined
/// by "@". A domain is N for all, Sn for a socket or Mn for a memory node. Throws a UsageError unless this process may
/// run on them all.
[[nodiscard]] std::vector<int> parse_cpu_expression(std::string_view text);

}  // namespace hodo::kernel
