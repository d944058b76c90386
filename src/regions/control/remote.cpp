#include "regions/control/remote.hpp"

#include <fmt/core.h>

#include <map>

#include "base/core/arithmetic.hpp"
#include "regions/control/control_client.hpp"
#include "regions/gather/gather.hpp"
#include "regions/planner.hpp"
#include "results/distribution.hpp"
#include "results/sums.hpp"

namespace hodo::regions {
namespace {

void take_away(std::vector<results::Count>& counts, const std::vector<results::Count>& earlier) {
  for (std::size_t index = 0; index < counts.size() && index < earlier.size(); ++index) {
    if (!counts[index].has_value()) continue;
    const results::Amount& now = counts[index].amount;
    const results::Amount& then = earlier[index].amount;
    counts[index].set(results::Amount::of(less_by(now.raw, then.raw),
                                          less_by(now.time_enabled_ns, then.time_enabled_ns),
                                          less_by(now.time_running_ns, then.time_running_ns)));
  }
}

void take_away(results::Region& row, const results::Region& earlier) {
  using results::Region;
  for (const auto figure : {&Region::calls, &Region::items, &Region::time_ns, &Region::exclusive_time_ns,
                            &Region::idle_calls, &Region::idle_time_ns}) {
    row.*figure = less_by(row.*figure, earlier.*figure);
  }
  take_away(row.values.counts, earlier.values.counts);
  take_away(row.exclusive_counts, earlier.exclusive_counts);
  take_away(row.idle_counts, earlier.idle_counts);
  for (const auto& whole : std::exchange(row.distributions, {})) {
    results::DistributionSum recent;
    recent.add(whole);
    if (const auto* old = results::find_distribution(earlier, whole.event)) recent.subtract(*old);
    if (auto distribution = recent.finish(whole.event, whole.unit))
      row.distributions.push_back(std::move(*distribution));
  }
}

}  // namespace

void RemoteProcess::ask(const Request& request) {
  auto answer = ask_process(pid_, request);
  arena_.reset();
  if (answer) arena_.emplace(std::move(*answer));
}

Ledger RemoteProcess::start(const counting::EventSet& set, const Options& options) {
  ask({.verb = Verb::start,
       .timeout_ns = static_cast<std::uint64_t>(options.timeout.count()),
       .plan = *plan_regions(set, options)});
  const results::StatResult so_far = results();
  Ledger ledger = set.ledger;
  for (const Finding& finding : so_far.ledger.findings()) {
    if (finding.code == "event-unsupported") ledger.add(finding);
  }
  return ledger;
}

void RemoteProcess::stop() { ask({.verb = Verb::stop}); }

void RemoteProcess::clear() { ask({.verb = Verb::clear}); }

void RemoteProcess::refresh() { ask({.verb = Verb::show}); }

results::StatResult RemoteProcess::results() const {
  results::StatResult result{.target = fmt::format("process {}", raw(pid_)), .place = JobPlace::of_this_process()};
  result.regions.emplace();
  if (!arena_) {
    result.ledger.add(
        {"no-regions", "the process has not been measured", fmt::format("run 'hodo regions start -p {}'", raw(pid_))});
    return result;
  }
  result.elapsed_ns = arena_->elapsed_ns();
  gather_regions(arena_->bytes(), arena_->plan(), {.reports_open_calls = false}, result);
  return result;
}

results::StatResult change_since(const results::StatResult& earlier, results::StatResult later) {
  // Time runs back only if the results were cleared in between.
  if (!earlier.regions || !later.regions || later.elapsed_ns < earlier.elapsed_ns) return later;
  std::map<std::pair<std::optional<int>, std::string_view>, const results::Region*> old_rows;
  for (const results::Region& row : *earlier.regions) old_rows[{row.thread, row.name}] = &row;
  for (results::Region& row : *later.regions) {
    const auto old = old_rows.find({row.thread, row.name});
    if (old == old_rows.end()) continue;
    take_away(row, *old->second);
    results::evaluate_again(row, later.recipes);
  }
  std::erase_if(*later.regions, [](const results::Region& row) { return row.calls == 0 && row.idle_calls == 0; });
  later.elapsed_ns -= earlier.elapsed_ns;
  return later;
}

}  // namespace hodo::regions
