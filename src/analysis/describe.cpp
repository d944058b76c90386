#include "analysis/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"

namespace hodo::analysis {
namespace {

profile::EventSummary summarize_event(const store::EventTotals& totals, bool counts_branches) {
  const perfdata::Event& event = totals.event;
  const auto& attr = event.attr;
  profile::EventSummary summary{.name = event.unique_name(),
                                .counts_nanoseconds = event.counts_nanoseconds() && !counts_branches,
                                .has_stacks = !counts_branches && (totals.has_stacks || event.has_stacks()),
                                .selected = totals.selected,
                                .unfiltered = totals.unfiltered,
                                .is_placeholder = event.is_placeholder(),
                                .serves_waits = event.serves_waits};
  if (attr.type == PERF_TYPE_HARDWARE) summary.hardware_id = static_cast<std::uint32_t>(attr.config);
  if (event.is_wait) summary.blocked_ns = totals.blocked_ns;
  const bool saw_every_event = event.is_wait || event.is_perfs_off_cpu ||
                               (!counts_branches && !attr.freq && totals.read.period == totals.read.samples);
  // Kish's effective sample size, rounded so that the order of the sums leaves no trace.
  const auto period = static_cast<double>(totals.read.period);
  summary.effective_samples =
      saw_every_event ? INFINITY : std::round(period * period / std::max(1.0, totals.squared_periods));
  if (totals.squared_latencies != 0) {
    const auto latency = static_cast<double>(totals.unfiltered.period);
    summary.effective_samples = std::round(latency * latency / totals.squared_latencies);
    summary.weighs_latency = true;
    summary.counts_nanoseconds = false;
  }
  return summary;
}

void warn_of_unrecorded_keys(const replay::Session& session, const profile::SortKeys& keys, Ledger& ledger) {
  const auto sorts_by = [&](std::string_view name) {
    return std::ranges::count(keys, name, &profile::SortKey::name) > 0;
  };
  if (sorts_by("region") && session.recording().header().region_names().size() == 1) {
    ledger.add({"no-regions", "no sample has a region: the program marks none, or the recorder did not start it",
                "mark regions with HODO_REGION, and record with 'hodo record -- COMMAND'"});
  }
  const auto any_event_has = [&](std::uint64_t field) {
    return std::ranges::any_of(session.events(), [&](const perfdata::Event* event) { return event->has(field); });
  };
  if (((sorts_by("mem") || sorts_by("tlb") || sorts_by("snoop")) && !any_event_has(PERF_SAMPLE_DATA_SRC)) ||
      ((sorts_by("symbol_daddr") || sorts_by("dso_daddr")) && !any_event_has(PERF_SAMPLE_ADDR))) {
    ledger.add({"no-memory-samples", "the samples do not say which data they used, or where it came from",
                "record with 'hodo record --mem'"});
  }
  if ((sorts_by("cmdline") || sorts_by("step")) && !session.history().processes().has_command_lines()) {
    ledger.add({"no-command-lines", "the recording has no command lines, so processes are shown by name",
                "record with 'hodo record --command-lines'"});
  }
}

}  // namespace

std::vector<std::size_t> indexes_of_wanted(const store::Account& account) {
  std::vector<std::size_t> indexes;
  for (std::size_t wanted = 0; const store::EventTotals& totals : account.events) {
    indexes.push_back(totals.wanted ? wanted++ : SIZE_MAX);
  }
  return indexes;
}

profile::Profile describe_scan(const replay::Session& session, const replay::Query& query,
                               const profile::SortKeys& group_keys, const store::Account& account) {
  const perfdata::Header& header = session.recording().header();
  const auto stated = [&](std::string_view key) { return parse_unsigned(header.metadata_value(key).value_or("")); };
  profile::Profile profile{.source = session.recording().name(),
                           .command_line = header.command_line,
                           .filter = query.filter.as_flags(),
                           .exit_status = stated("exit_status"),
                           .was_cut_short = stated("cut_short").has_value(),
                           .job = {.host = header.host_name, .rank = stated("rank"), .size = stated("job_size")},
                           .duration_ns = account.duration_ns(),
                           .ledger = account.ledger,
                           .group_keys = group_keys,
                           .thread_times = session.thread_times()};
  const auto roles = store::event_roles(session.events(), header);
  const auto indexes = indexes_of_wanted(account);
  for (const store::EventTotals& totals : account.events) {
    if (!totals.wanted) continue;
    auto& role = profile.events.emplace_back(summarize_event(totals, query.counts_branches)).role;
    role = roles[raw(totals.event.id)];
    if (const auto leader = std::exchange(role.companion_of, {}); leader && account.events[*leader].wanted) {
      role.companion_of = indexes[*leader];
    }
  }
  if (const auto finding = why_nothing_matched(query, account)) profile.ledger.add(*finding);
  warn_of_unrecorded_keys(session, group_keys, profile.ledger);
  return profile;
}

}  // namespace hodo::analysis
