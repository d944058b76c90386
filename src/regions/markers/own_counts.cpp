// A thread's software events, read outside any region by the markers' own reader.
#include <algorithm>
#include <memory>

#include "base/core/c_interface.hpp"
#include "events/host_resolver.hpp"
#include "regions/arena/description.hpp"
#include "regions/markers/compat_hooks.h"
#include "regions/markers/counter_reader.hpp"
#include "regions/planner.hpp"

struct hodo_compat_counts {
  std::unique_ptr<const hodo::regions::RegionPlan> plan;
  hodo::regions::ThreadEntry thread{};
  hodo::regions::CounterReader reader{*plan, thread};
  std::vector<std::size_t> columns{};
};

namespace {

/// Asking this first saves planning, which tries the counters and times the clock.
bool are_all_software(std::string_view list) {
  const hodo::events::HostResolver resolver;
  return std::ranges::all_of(resolver.get().resolve_list(list), [](const auto& group) {
    return std::ranges::all_of(group.events,
                               [](const auto& event) { return event.kind == hodo::events::EventKind::software; });
  });
}

}  // namespace

hodo_compat_counts* hodo_compat_open_counts(const char* list) {
  using namespace hodo::regions;
  return hodo::c_pointer([&]() -> hodo_compat_counts* {
    if (!are_all_software(list)) return nullptr;
    auto plan = plan_regions({.events = list});
    const auto needs_no_call = [](const CounterPlan& one) {
      return one.source == Source::ring || one.source == Source::task_clock;
    };
    if (plan->turn_count != 1 ||
        !std::ranges::all_of(std::span{plan->counters}.first(plan->counter_count), needs_no_call))
      return nullptr;
    std::unique_ptr<hodo_compat_counts> counts{new hodo_compat_counts{std::move(plan)}};
    const Description description = Description::of(*counts->plan);
    for (const auto column : description.columns_in_turn(*counts->plan, 0)) {
      if (!column) return nullptr;
      counts->columns.push_back(*column);
    }
    counts->reader.open(0, Geometry{*counts->plan}.columns(0));
    const bool works = counts->columns.size() == description.events.size() && counts->thread.slow_reads == 0 &&
                       std::ranges::max(counts->thread.errors) == 0;
    return works ? counts.release() : nullptr;
  });
}

void hodo_compat_read_counts(hodo_compat_counts* counts, const long long* base, long long* values) {
  hodo::regions::Values now;
  if (!counts->reader.try_read(now.data())) [[unlikely]]
    (void)counts->reader.read(now);
  for (const std::size_t column : counts->columns)
    *values++ = static_cast<long long>(hodo::regions::rise(static_cast<std::uint64_t>(*base++), now[column]));
}

void hodo_compat_close_counts(hodo_compat_counts* counts) { delete counts; }
