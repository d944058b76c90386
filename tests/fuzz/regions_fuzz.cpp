// What a measured program may leave in an arena. The input is laid over the entries of a sound one.
#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "base/core/error.hpp"
#include "regions/arena/description.hpp"
#include "regions/gather/gather.hpp"
#include "regions/markers/thread_selector.hpp"
#include "results/region_tables.hpp"
#include "results/result_json.hpp"

namespace {

using namespace hodo::regions;

/// Two turns, with one core event each.
void make_plan(RegionPlan& plan) {
  plan.turn_ns = 1'000'000;
  plan.turn_count = plan.counter_count = 2;
  plan.split_idle = 1;
  plan.counters[0] = {.source = Source::core, .turn = 0, .column = 1, .event = 0};
  plan.counters[1] = {.source = Source::core, .turn = 1, .column = 1, .event = 1};
  Description{{{{.event = "a"}, 0}, {{.event = "b"}, 1}}, {{{"ratio", "", "", hodo::metrics::Formula::parse("a / b")}}}}
      .store_in(plan);
}

void lay_over(void* target, std::span<const std::uint8_t> input) {
  auto* bytes = static_cast<std::uint8_t*>(target);
  for (std::size_t i = 0; i < std::min<std::size_t>(input.size(), 32 << 10); ++i) bytes[i] ^= input[i];
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::uint64_t> words((sizeof(ArenaHeader) + (64 << 10)) / 8);
  auto& header = *reinterpret_cast<ArenaHeader*>(words.data());
  auto& thread = *reinterpret_cast<ThreadEntry*>(&header + 1);
  auto& region = *reinterpret_cast<RegionEntry*>(&thread + 1);
  make_plan(header.plan);
  header.newest_thread = region.thread = sizeof header;
  header.newest_region = sizeof header + sizeof thread;
  region.buckets = header.newest_region + 4096;

  // Text is tried as the plan's description too.
  if (size > 0 && data[0] == '{') {
    header.plan.description_size = static_cast<std::uint32_t>(std::min(size, header.plan.description.size()));
    std::memcpy(header.plan.description.data(), data, header.plan.description_size);
  }
  // After a P comes what a controller may send as a plan.
  if (size > 0 && data[0] == 'P') {
    lay_over(&header.plan, {data + 1, size - 1});
    if (!is_valid(header.plan)) return 0;
    static_cast<void>(selects(header.plan.threads.data(), 2, 42, "worker"));
  } else {
    lay_over(size % 2 == 0 ? static_cast<void*>(&thread) : &region.open, {data, size});
  }
  try {
    hodo::results::StatResult result;
    gather_regions(std::as_bytes(std::span{words}), header.plan, {}, result);
    hodo::TextBuffer out;
    hodo::results::write_region_tables(out, result, {});
    hodo::results::write_region_top(out, result, {});
    hodo::results::write_result_json(out, result);
  } catch (const hodo::Error&) {
    return 0;
  }
  return 0;
}
