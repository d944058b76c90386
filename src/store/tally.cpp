#include "store/tally.hpp"

#include <algorithm>

#include "base/core/ids.hpp"

namespace hodo::store {
namespace {

void add_each(std::vector<Weight>& sums, const std::vector<Weight>& parts) {
  sums.resize(std::max(sums.size(), parts.size()));
  for (std::size_t i = 0; i < parts.size(); ++i) sums[i] += parts[i];
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  add_each(unresolved_by_module, other.unresolved_by_module);
  for (std::size_t i = 0; i < stack_end_count; ++i) stack_ends[i] += other.stack_ends[i];
  inferred_stacks += other.inferred_stacks;
  invalid_chains += other.invalid_chains;
  malformed += other.malformed;
  unknown_ids += other.unknown_ids;
  unprocessable += other.unprocessable;
  return *this;
}

const StackEndText& text_of(StackEnd end) {
  static constexpr std::array<StackEndText, stack_end_count> texts{{
      {"whole", "", ""},
      {"depth_limit", "they are deeper than the limit on frames",
       "raise kernel.perf_event_max_stack or --max-stack, or record with --call-graph dwarf"},
      {"no_frame_pointer", "code on them keeps no frame pointer",
       "record with --unwind or --call-graph dwarf, or build with -fno-omit-frame-pointer"},
      {"copy_too_short", "they are deeper than the bytes of stack that were copied",
       "record with a larger copy, such as --unwind --call-graph dwarf,32768"},
      {"no_unwind_data", "code on them has no unwind data, or its binary was not found",
       "name the binaries' place with --symfs, or build with -fasynchronous-unwind-tables"},
      {"bad_unwind_data", "the unwind data does not fit the stack, as in hand-written assembly",
       "record with -g if the code keeps frame pointers"},
  }};
  return texts[raw(end)];
}

}  // namespace hodo::store
