#include "regions/gather/gather.hpp"

#include <algorithm>
#include <tuple>

#include "regions/gather/findings.hpp"
#include "regions/gather/row_maker.hpp"

namespace hodo::regions {
namespace {

std::optional<results::EmptyRegion> median_empty_region(std::vector<ThreadTotals> threads) {
  std::erase_if(threads, [](const ThreadTotals& thread) { return thread.empty_pair_ps == 0; });
  if (threads.empty()) return std::nullopt;
  const auto middle = threads.begin() + static_cast<std::ptrdiff_t>((threads.size() - 1) / 2);
  std::nth_element(threads.begin(), middle, threads.end(),
                   [](const auto& left, const auto& right) { return left.empty_pair_ps < right.empty_pair_ps; });
  return results::EmptyRegion{static_cast<double>(middle->empty_pair_ps) / 1000,
                              static_cast<double>(middle->empty_inside_ps) / 1000};
}

}  // namespace

void gather_regions(Bytes arena, const RegionPlan& plan, const GatherOptions& options, results::StatResult& result) {
  const RowMaker maker{plan};
  Findings findings;
  auto& rows = result.regions.emplace();
  SnapshotSummary summary = read_snapshot(arena, Geometry{plan}, [&](const RegionTotals& totals) {
    if (options.only_pid && totals.thread->pid != *options.only_pid) return;
    results::Region row = maker.make(totals);
    findings.note(totals, row);
    if (row.calls != 0 || row.idle_calls != 0) rows.push_back(std::move(row));
  });
  if (options.only_pid)
    std::erase_if(summary.threads, [&](const auto& thread) { return thread.pid != *options.only_pid; });
  std::reverse(rows.begin(), rows.end());
  std::stable_sort(rows.begin(), rows.end(), [](const auto& left, const auto& right) {
    return std::tie(left.pid, left.thread_number) < std::tie(right.pid, right.thread_number);
  });

  result.ledger.merge(maker.description().ledger);
  findings.write_to(result.ledger, options.reports_open_calls);
  note_event_failures(result, maker, summary.threads);
  note_thread_losses(result.ledger, summary);
  result.empty_region = median_empty_region(std::move(summary.threads));
  if (!result.recipes.empty()) return;
  for (const auto& [metric, group] : maker.description().metrics) {
    result.recipes.push_back({metric.name, group, metric.formula.text(), metric.is_share});
  }
}

}  // namespace hodo::regions
