// The C++ interface of <hodo/regions.hpp>.
#include <hodo/regions.hpp>

#include "regions/control/control_server.hpp"
#include "regions/markers/own_results.hpp"
#include "regions/markers/process.hpp"
#include "regions/planner.hpp"
#include "results/distribution.hpp"

namespace hodo::regions {
namespace {

std::optional<Spread> spread_of(const results::Region& region, std::string_view event) {
  const results::Distribution* distribution = results::find_distribution(region, event);
  if (distribution == nullptr) return std::nullopt;
  return Spread{distribution->p50, distribution->p99, distribution->max};
}

Row public_row(const results::Region& region) {
  Row row{
      region.name,    region.thread.value_or(0), region.thread_name, region.calls,        region.items,
      region.time_ns, region.exclusive_time_ns,  region.idle_calls,  region.idle_time_ns, spread_of(region, "time")};
  for (std::size_t index = 0; index < region.values.counts.size(); ++index) {
    const results::Count& count = region.values.counts[index];
    row.counts.push_back({count.event, std::string{results::status_name(count.status)}, count.unit, count.value(),
                          region.exclusive_counts[index].value(), count.per(region.calls), count.per(region.items),
                          spread_of(region, count.event)});
  }
  for (const auto& metric : region.values.metrics) row.metrics.push_back({metric.name, metric.unit, metric.value});
  return row;
}

}  // namespace

void start(const Options& options) {
  const InsideLibrary inside;
  Process& process = Process::get();
  if (process.session().origin == Origin::launcher) return;
  process.start(*plan_regions(options), static_cast<std::uint64_t>(options.timeout.count()), Origin::program);
}

void stop() noexcept {
  const InsideLibrary inside;
  Process::get().stop();
}

void clear() {
  const InsideLibrary inside;
  Process::get().clear();
}

Results results() {
  const results::StatResult own = own_results(Family::left_out);
  Results results{.warnings = own.ledger.warnings()};
  for (const results::Region& region : *own.regions) results.rows.push_back(public_row(region));
  if (own.empty_region) results.empty_region_ns = own.empty_region->pair_ns;
  return results;
}

void write(const std::string& path) { write_own_results(path, Family::left_out); }

void allow_control() {
  const InsideLibrary inside;
  serve_controllers(Process::get());
}

}  // namespace hodo::regions
