#include "probes/probed_stat.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"
#include "kernel/event_traits.hpp"
#include "kernel/family.hpp"
#include "kernel/open_failure.hpp"
#include "results/distribution.hpp"
#include "results/metric_value.hpp"

namespace hodo::probes {
namespace {

recorder::Scope scope_of(const counting::StatRequest& request) {
  const counting::Subject& subject = request.subject;
  recorder::Scope scope{subject.command,  subject.processes, subject.threads,
                        subject.all_cpus, subject.cpus,      request.inherit};
  Ledger told_elsewhere;
  scope.added_children =
      kernel::settle_earlier_children(scope.processes, request.takes_earlier_children, told_elsewhere);
  return scope;
}

/// Those that follow from the records of switches, which any user may have.
std::optional<std::size_t> derived_column(const counting::SetEvent& event) {
  if (event.kind == events::EventKind::duration_time) return Amounts::time;
  if (event.sources.empty() || event.sources[0].attr.type != PERF_TYPE_SOFTWARE) return std::nullopt;
  const perf_event_attr& attr = event.sources[0].attr;
  if (kernel::is_clock(attr)) return Amounts::on_cpu;
  if (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES) return Amounts::switches;
  if (attr.config == PERF_COUNT_SW_CPU_MIGRATIONS) return Amounts::migrations;
  return std::nullopt;
}

/// Scales up what the timed calls took.
std::uint64_t for_all_calls(std::uint64_t amount, const results::Region& region) {
  return results::Amount::of(amount, region.calls, region.calls - region.untimed_calls).estimate;
}

}  // namespace

ProbedStat::ProbedStat(std::vector<std::string> probes, const counting::EventSet& set, counting::StatRequest& request)
    : set_{set},
      prober_{{std::move(probes), scope_of(request), request.delay.has_value(), true, choose_columns()},
              [this](const Call& call) { add(call); }} {
  request.attendant = &prober_;
  for (Column& column : columns_) {
    if (column.index >= Amounts::first_counter && !prober_.has_counters())
      column = {.unavailable = "reading it at a probe needs Linux 6.12"};
  }
}

std::vector<perf_event_attr> ProbedStat::choose_columns() {
  // The probes are in one group with them, so these must always fit, also beside the watchdog and the totals.
  constexpr std::size_t most_of_core = 2;
  std::vector<perf_event_attr> counters;
  std::size_t of_core = 0;
  for (const counting::SetEvent& event : set_.events) {
    Column& column = columns_.emplace_back(Column{derived_column(event), false, event.unavailable});
    if (column.index || !event.unavailable.empty()) continue;
    column.unavailable = "it cannot be read at a probe";
    const counting::Source* source = event.sources.size() == 1 ? event.sources.data() : nullptr;
    if (source == nullptr || source->resource > counting::Resource::core || source->role != events::TopdownRole::none ||
        !source->cpus.empty())
      continue;
    perf_event_attr attr = source->attr;
    attr.pinned = attr.exclusive = 0;
    column.user_only = !event.modes_chosen && kernel::may_work_in_user_mode(
                                                  kernel::EventFd::try_open(attr, kernel::Target::self()).error, attr);
    if (column.user_only) attr.exclude_kernel = attr.exclude_hv = 1;
    if (!kernel::EventFd::try_open(attr, kernel::Target::self()).event) continue;
    column.unavailable = "a probe reads six events at most, and two of the processor's";
    if (counters.size() == Amounts::most_counters ||
        (source->resource == counting::Resource::core && ++of_core > most_of_core))
      continue;
    column.index = Amounts::first_counter + counters.size();
    counters.push_back(attr);
  }
  return counters;
}

void ProbedStat::add(const Call& call) {
  Row*& known = rows_by_key_[{prober_.runs(), call.tid, call.region}];
  if (known == nullptr) {
    known = &rows_.emplace_back(Row{{.name = prober_.name_of(call.region),
                                     .thread = raw(call.tid),
                                     .pid = raw(call.pid),
                                     .thread_name = prober_.thread_name(call.tid)}});
    known->region.first_ns = less_by(raw(call.start), start_ns_);
    known->region.run = prober_.runs() - 1;
  }
  Row& row = *known;
  Amounts inclusive = call.amounts;
  Amounts exclusive = call.amounts - call.nested;
  if (!call.has_counts) {
    for (Amounts* amounts : {&inclusive, &exclusive})
      std::ranges::fill(std::span{amounts->columns}.subspan(Amounts::first_counter), 0);
  }
  ++row.region.calls;
  if (!call.is_timed()) {
    ++row.region.untimed_calls;
    return;
  }
  row.exclusive += exclusive;
  if (!call.is_recursive) row.inclusive += inclusive;
  if (!call.is_recursive && call.has_counts) row.counted_on_cpu_ns += inclusive.columns[Amounts::on_cpu];
  const std::uint64_t time_ns = inclusive.columns[Amounts::time];
  ++row.buckets[results::bucket_of(time_ns)];
  row.max_ns = std::max(row.max_ns, time_ns);
}

results::Count ProbedStat::count_of(std::size_t event, const Row& row, const Amounts& amounts) const {
  const counting::SetEvent& named = set_.events[event];
  const Column& column = columns_[event];
  results::Count count{.event = named.name,
                       .group = named.group,
                       .unit = named.unit,
                       .scale = named.scale,
                       .status = results::Status::unsupported,
                       .reason = column.unavailable,
                       .user_only = column.user_only};
  if (!column.index) return count;
  const std::uint64_t on_cpu_ns = row.inclusive.columns[Amounts::on_cpu];
  // With no time enabled, a count would be exact.
  const std::uint64_t enabled_ns = row.region.has_time() ? for_all_calls(on_cpu_ns, row.region) : 1;
  count.set(results::Amount::of(amounts.columns[*column.index], enabled_ns,
                                *column.index >= Amounts::first_counter ? row.counted_on_cpu_ns : on_cpu_ns));
  if (!row.region.has_time()) count.reason = "no call's end was seen";
  return count;
}

void ProbedStat::add_regions_to(results::StatResult& result) const {
  if (!result.regions) result.regions.emplace();
  const auto first = static_cast<std::ptrdiff_t>(result.regions->size());
  for (const Row& row : rows_) {
    if (!result.runs.empty() && row.region.run >= result.runs.size()) continue;
    results::Region& region = result.regions->emplace_back(row.region);
    if (result.runs.empty()) region.run.reset();
    region.time_ns = for_all_calls(row.inclusive.columns[Amounts::time], region);
    region.exclusive_time_ns = for_all_calls(row.exclusive.columns[Amounts::time], region);
    for (std::size_t event = 0; event < columns_.size(); ++event) {
      region.values.counts.push_back(count_of(event, row, row.inclusive));
      region.exclusive_counts.push_back(count_of(event, row, row.exclusive));
    }
    for (const auto& [metric, group, operands] : set_.metrics)
      region.values.metrics.push_back(
          results::evaluate_metric(metric, group, region.values.counts, region.time_ns, &region));
    results::DistributionSum times;
    times.add(row.buckets, row.max_ns);
    if (auto distribution = times.finish("time", "ns")) region.distributions.push_back(std::move(*distribution));
  }
  std::stable_sort(result.regions->begin() + first, result.regions->end(),
                   [](const results::Region& a, const results::Region& b) {
                     return std::tie(a.pid, a.thread, a.first_ns) < std::tie(b.pid, b.thread, b.first_ns);
                   });
  result.empty_region = prober_.cost();
}

}  // namespace hodo::probes
