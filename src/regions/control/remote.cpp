#include "regions/control/remote.hpp"

#include <fmt/core.h>

#include "regions/control/control_client.hpp"
#include "regions/gather/gather.hpp"
#include "regions/planner.hpp"

namespace hodo::regions {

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
  results::StatResult result{.target = fmt::format("process {}", raw(pid_)), .job = JobRank::of_this_process()};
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

}  // namespace hodo::regions
