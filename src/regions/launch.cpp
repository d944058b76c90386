#include "regions/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "regions/arena/arena.hpp"
#include "regions/gather/gather.hpp"
#include "regions/markers/process.hpp"
#include "regions/planner.hpp"
#include "results/sums.hpp"

namespace hodo::regions {
namespace {

void note_crowding(results::StatResult& result, const std::vector<std::size_t>& crowded_out) {
  std::vector<std::string_view> names;
  for (const std::size_t event : crowded_out) {
    result.values.counts[event].status = results::Status::not_scheduled;
    names.push_back(result.values.counts[event].event);
  }
  result.ledger.add({"region-counters-taken",
                     "{subject} counted in regions only: there are too few counters for whole-program totals too",
                     "put a region round the whole program, or run again without --regions",
                     {.subject = fmt::format("{}", fmt::join(names, ", "))}});
}

/// A run that was interrupted is not among the result's.
void assign_to_runs(results::StatResult& result, const std::vector<std::uint64_t>& run_starts_ns) {
  if (run_starts_ns.empty()) return;
  for (results::Region& row : *result.regions) {
    const auto later = std::upper_bound(run_starts_ns.begin() + 1, run_starts_ns.end(), row.first_ns);
    row.run = later - run_starts_ns.begin() - 1;
  }
  std::erase_if(*result.regions, [&](const results::Region& row) { return row.run >= result.runs.size(); });
}

}  // namespace

results::StatResult run_stat_with_regions(const counting::EventSet& set, counting::StatRequest request,
                                          const Options& options) {
  const Arena arena = Arena::create(*plan_regions(set, options));
  request.child.environment.push_back(fmt::format("{}={}", arena_variable, arena.file().locator()));
  request.child.keep_open.push_back(arena.file().fd());
  std::vector<std::uint64_t> run_starts_ns;
  request.before_run = [&] { run_starts_ns.push_back(arena.elapsed_ns()); };
  if (request.on_interval) {
    request.on_interval = [&arena, pass_on = request.on_interval,
                           earlier = results::StatResult{}](results::Interval interval) mutable {
      results::StatResult now{.elapsed_ns = arena.elapsed_ns()};
      gather_regions(arena.bytes(), arena.plan(), {.reports_open_calls = false}, now);
      interval.regions = results::sum_over_threads(results::change_since(earlier, now));
      earlier = std::move(now);
      pass_on(interval);
    };
  }

  counting::EventSet whole_program = set;
  whole_program.has_regions_too = true;
  const auto crowded_out = crowded_out_events(set, arena.plan());
  for (const std::size_t event : crowded_out) {
    whole_program.events[event].sources.clear();
    whole_program.events[event].unavailable = "the regions need its counter";
    whole_program.events[event].is_left_to_regions = true;
  }
  results::StatResult result = counting::run_stat(whole_program, request);
  if (!crowded_out.empty()) note_crowding(result, crowded_out);

  gather_regions(arena.bytes(), arena.plan(), {}, result);
  assign_to_runs(result, run_starts_ns);
  if (!result.empty_region) {
    result.ledger.add(
        {"no-regions", "no selected thread of the command passed a region marker",
         "mark it with HODO_REGION and link libhodo, without HODO_DISABLE; a set-user-id program cannot be measured"});
  }
  return result;
}

}  // namespace hodo::regions
