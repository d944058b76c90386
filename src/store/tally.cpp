#include "store/tally.hpp"

#include <algorithm>
#include <numeric>

#include "base/core/ids.hpp"

namespace hodo::store {
namespace {

template <class Part>
void add_each(std::vector<Part>& sums, const std::vector<Part>& parts) {
  sums.resize(std::max(sums.size(), parts.size()));
  for (std::size_t i = 0; i < parts.size(); ++i) sums[i] += parts[i];
}

}  // namespace

std::uint64_t StackCounts::all() const { return std::accumulate(ends.begin(), ends.end(), std::uint64_t{0}); }

StackCounts& StackCounts::operator+=(const StackCounts& other) {
  for (std::size_t i = 0; i < stack_end_count; ++i) ends[i] += other.ends[i];
  inferred += other.inferred;
  cut_in_generated_code += other.cut_in_generated_code;
  cut_in_python += other.cut_in_python;
  return *this;
}

StackCounts Tally::all_stacks() const {
  StackCounts all;
  for (const StackCounts& counts : stacks) all += counts;
  return all;
}

Tally& Tally::operator+=(const Tally& other) {
  unresolved.resize(std::max(unresolved.size(), other.unresolved.size()));
  for (std::size_t event = 0; event < other.unresolved.size(); ++event)
    add_each(unresolved[event], other.unresolved[event]);
  add_each(stacks, other.stacks);
  for (const auto& [function, samples] : other.folded_samples) folded_samples[function] += samples;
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
       "record with a larger copy: --unwind --call-graph dwarf,65528"},
      {"no_unwind_data", "code on them has no unwind data, or its binary was not found",
       "name the binaries' place with --symfs, or build with -fasynchronous-unwind-tables"},
      {"bad_unwind_data", "the unwind data does not fit the stack, as in hand-written assembly",
       "record with -g if the code keeps frame pointers"},
      {"unnamed_root", "their outermost frame has no name, so its callers may be missing",
       "record with --unwind, or install the binary's debug package"},
      {"user_part_missing", "the recording lacks their user frames, or has them in an unknown form",
       "record with a larger buffer (-m), or without deferring call chains; nothing helps for a fault on the stack "
       "itself"},
      {"other_stack",
       "their callers are on another stack, as under a signal handler that has its own or in Go's runtime",
       "record with -g, and build C and C++ with -fno-omit-frame-pointer"},
  }};
  return texts[raw(end)];
}

}  // namespace hodo::store
