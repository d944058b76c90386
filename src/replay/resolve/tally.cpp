#include "replay/resolve/tally.hpp"

#include <algorithm>

namespace hodo::replay {
namespace {

void add_each(std::vector<Weight>& sums, const std::vector<Weight>& parts) {
  sums.resize(std::max(sums.size(), parts.size()));
  for (std::size_t i = 0; i < parts.size(); ++i) sums[i] += parts[i];
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  add_each(by_event, other.by_event);
  add_each(unresolved_by_module, other.unresolved_by_module);
  for (std::size_t i = 0; i < stack_end_count; ++i) stack_ends[i] += other.stack_ends[i];
  inferred_stacks += other.inferred_stacks;
  invalid_chains += other.invalid_chains;
  malformed += other.malformed;
  unknown_ids += other.unknown_ids;
  unprocessable += other.unprocessable;
  return *this;
}

}  // namespace hodo::replay
