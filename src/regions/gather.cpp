#include "regions/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/display.hpp"
#include "base/escape.hpp"
#include "counting/metric_value.hpp"
#include "kernel/open_failure.hpp"
#include "regions/distribution.hpp"
#include "regions/frame_stack.hpp"
#include "regions/names.hpp"
#include "regions/row_maker.hpp"

namespace hodo::regions {
namespace {

using counting::Count;
using counting::Status;
using CountByName = std::map<std::string, std::uint64_t>;

constexpr std::size_t most_names_in_warning = 8;

std::string and_the_rest(const std::vector<std::string>& texts) {
  const auto shown = std::span{texts}.first(std::min(texts.size(), most_names_in_warning));
  const auto rest = texts.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "), rest == 0 ? "" : fmt::format(" and {} more", rest));
}

std::string quoted_names(const std::set<std::string>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const auto& name : names) texts.push_back("'" + printable(name) + "'");
  return and_the_rest(texts);
}

/// What is amiss in the rows, so that each kind of trouble gives one warning.
class Findings {
 public:
  void note(const RegionTotals& totals, const counting::Region& row) {
    if (totals.open != 0) open_[totals.name] += totals.open;
    if (totals.unmatched_ends != 0) unmatched_[totals.name] += totals.unmatched_ends;
    if (totals.untimed_calls != 0) untimed_[totals.name] += totals.untimed_calls;
    rows_without_buckets_ += totals.buckets.empty() ? 1 : 0;
    if (row.calls == 0) return;
    for (const Count& count : row.values.counts) {
      if (count.status == Status::estimated) estimated_.insert(count.event);
      if (count.status == Status::not_scheduled) unscheduled_.insert(count.event);
      if (count.user_only) user_only_.insert(count.event);
    }
    for (const auto& metric : row.values.metrics) {
      if (metric.out_of_range) out_of_range_.insert(metric.name);
    }
  }

  void write_to(Ledger& ledger, bool reports_open_calls) const {
    const auto by_region = [&](const CountByName& counts, const char* code, std::string_view what, const char* remedy) {
      std::vector<std::string> texts;
      for (const auto& [name, count] : counts)
        texts.push_back(fmt::format("'{}' ({})", printable(name), with_commas(count)));
      if (!texts.empty()) ledger.add({code, fmt::format("{}: {}", what, and_the_rest(texts)), remedy});
    };
    const auto by_event = [&](const std::set<std::string>& names, const char* code, std::string_view what,
                              const char* remedy) {
      if (!names.empty()) ledger.add({code, fmt::format("{} {}", quoted_names(names), what), remedy});
    };
    if (reports_open_calls) {
      by_region(open_, "region-unclosed", "calls that began but did not end are left out",
                "end each region on the thread that began it, under the same name");
    }
    by_region(unmatched_, "region-unmatched-end", "ends without a begin were ignored",
              "check the spelling, and that the begin is on the same thread");
    by_region(untimed_, "region-too-deep",
              fmt::format("calls nested more than {} deep are counted, but measured only as part of the outermost",
                          FrameStack::max_depth),
              "mark the outermost call only");
    by_event(estimated_, "counts-estimated",
             "had a counter for part of a region's time only, so the values are estimates",
             "count fewer events in one run for exact values");
    by_event(unscheduled_, "event-not-scheduled", "never had a counter in some regions",
             "measure for longer, shorten the turns, or count fewer events");
    by_event(user_only_, "user-mode-only", "counted in user mode only, for want of privilege",
             "to include the kernel, run 'sudo sysctl kernel.perf_event_paranoid=1'");
    by_event(out_of_range_, "metric-out-of-range", "came out at an impossible value in some regions",
             "mark larger regions, or count fewer events; check the formula");
    if (rows_without_buckets_ != 0) {
      ledger.add(
          {"region-no-distribution",
           fmt::format("memory ran short, so there is no distribution for {}", counted(rows_without_buckets_, "row")),
           "select fewer threads, or count fewer events"});
    }
  }

 private:
  CountByName open_, unmatched_, untimed_;
  std::set<std::string> estimated_, unscheduled_, user_only_, out_of_range_;
  std::uint64_t rows_without_buckets_ = 0;
};

void note_event_failures(counting::StatResult& result, const RowMaker& maker,
                         const std::vector<ThreadTotals>& threads) {
  Ledger& ledger = result.ledger;
  const auto& events = maker.description().events;
  std::map<std::string, std::set<std::string>> names_by_reason;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const CounterPlan* counter = maker.counter_of(event);
    const Count& blank = events[event].blank;
    const bool is_told = event < result.values.counts.size() && result.values.counts[event].reason == blank.reason;
    if (counter == nullptr && !events[event].is_time && !is_told) names_by_reason[blank.reason].insert(blank.event);
    if (counter == nullptr) continue;
    std::map<int, std::uint64_t> threads_by_error;
    for (const ThreadTotals& thread : threads) ++threads_by_error[thread.errors[counter->event]];
    threads_by_error.erase(0);
    for (const auto& [error, count] : threads_by_error) {
      auto failure =
          kernel::explain_open_failure(error, attr_of(*counter), kernel::Target::self(), kernel::probe_host());
      if (error == EBADF) failure = {.cause = "the program closed its descriptor"};
      if (error == EMFILE)
        failure = {.cause = "the program has no descriptors to spare", .remedy = "raise 'ulimit -n'"};
      if (error == EACCES && counter->may_leave_out_kernel != 0)
        failure.remedy = "run 'sudo sysctl kernel.perf_event_paranoid=1'";
      ledger.add({"partly-counted",
                  fmt::format("'{}' is missing from the regions of {}: {}", blank.event, counted(count, "thread"),
                              failure.cause),
                  failure.remedy});
    }
  }
  for (const auto& [reason, names] : names_by_reason) {
    ledger.add({"event-unsupported", fmt::format("{} cannot be counted in regions: {}", quoted_names(names), reason),
                "'hodo doctor' says what this machine can measure"});
  }
}

void note_thread_losses(Ledger& ledger, const SnapshotSummary& summary) {
  std::uint64_t lost_calls = 0;
  std::uint64_t slow_threads = 0;
  for (const ThreadTotals& thread : summary.threads) {
    lost_calls += thread.lost_calls;
    slow_threads += thread.slow_reads ? 1 : 0;
  }
  if (lost_calls != 0 || summary.unmeasured_threads != 0) {
    ledger.add(
        {"region-calls-lost",
         fmt::format(
             "{} and {} went unmeasured: memory ran out, or there are more than {} names or one of over {} bytes",
             counted(lost_calls, "call"), counted(summary.unmeasured_threads, "thread"), with_commas(Names::limit),
             with_commas(max_name_size)),
         "use fewer and shorter names, or select fewer threads"});
  }
  if (slow_threads != 0) {
    ledger.add({"region-slow-markers",
                fmt::format("the markers of {} made system calls, as they could not map their counters",
                            counted(slow_threads, "thread")),
                "raise 'ulimit -l'"});
  }
  if (summary.damaged) {
    ledger.add({"region-memory-damaged",
                "the program overwrote the memory that holds its regions, so some are missing or wrong",
                "look for a stray pointer in the program"});
  }
}

std::optional<counting::EmptyRegion> median_empty_region(std::vector<ThreadTotals> threads) {
  std::erase_if(threads, [](const ThreadTotals& thread) { return thread.empty_pair_ps == 0; });
  if (threads.empty()) return std::nullopt;
  const auto middle = threads.begin() + static_cast<std::ptrdiff_t>((threads.size() - 1) / 2);
  std::nth_element(threads.begin(), middle, threads.end(),
                   [](const auto& left, const auto& right) { return left.empty_pair_ps < right.empty_pair_ps; });
  return counting::EmptyRegion{static_cast<double>(middle->empty_pair_ps) / 1000,
                               static_cast<double>(middle->empty_inside_ps) / 1000};
}

void add_counts(std::vector<Count>& sums, const std::vector<Count>& more) {
  for (std::size_t index = 0; index < more.size(); ++index) {
    if (index < sums.size()) {
      sums[index].add(more[index]);
    } else {
      sums.push_back(more[index]);
    }
  }
}

counting::Region sum_rows(const std::vector<const counting::Region*>& rows,
                          const std::vector<counting::MetricRecipe>& recipes) {
  if (rows.size() == 1) return *rows.front();
  counting::Region sum{.name = rows.front()->name};
  std::map<std::pair<std::string, std::string>, DistributionSum> distributions;
  for (const counting::Region* row : rows) {
    sum.calls += row->calls;
    sum.items += row->items;
    sum.time_ns += row->time_ns;
    sum.exclusive_time_ns += row->exclusive_time_ns;
    sum.idle_calls += row->idle_calls;
    sum.idle_time_ns += row->idle_time_ns;
    add_counts(sum.values.counts, row->values.counts);
    add_counts(sum.exclusive_counts, row->exclusive_counts);
    add_counts(sum.idle_counts, row->idle_counts);
    for (const auto& distribution : row->distributions)
      distributions[{distribution.event, distribution.unit}].add(distribution);
  }
  for (const auto& [label, gathered] : distributions) {
    if (auto distribution = gathered.finish(label.first, label.second))
      sum.distributions.push_back(std::move(*distribution));
  }
  sum.values.metrics = rows.front()->values.metrics;
  evaluate_again(sum, recipes);
  return sum;
}

}  // namespace

void gather_regions(Bytes arena, const Plan& plan, const GatherOptions& options, counting::StatResult& result) {
  const RowMaker maker{plan};
  Findings findings;
  auto& rows = result.regions.emplace();
  SnapshotSummary summary = read_snapshot(arena, Geometry{plan}, [&](const RegionTotals& totals) {
    if (options.only_pid && totals.thread->pid != *options.only_pid) return;
    counting::Region row = maker.make(totals);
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

void evaluate_again(counting::Region& row, const std::vector<counting::MetricRecipe>& recipes) {
  for (std::size_t index = 0; index < recipes.size() && index < row.values.metrics.size(); ++index) {
    const auto& recipe = recipes[index];
    auto& value = row.values.metrics[index];
    const metrics::Metric metric{recipe.name, value.unit, "", metrics::Formula::parse(recipe.formula), recipe.is_share};
    value = counting::evaluate_metric(metric, recipe.group, row.values.counts, row.time_ns);
  }
}

std::vector<counting::Region> sum_over_threads(const counting::StatResult& result) {
  std::vector<counting::Region> sums;
  if (!result.regions) return sums;
  std::map<std::string_view, std::size_t> index_of_name;
  std::vector<std::vector<const counting::Region*>> rows_by_name;
  for (const counting::Region& row : *result.regions) {
    const auto [entry, is_new] = index_of_name.try_emplace(row.name, rows_by_name.size());
    if (is_new) rows_by_name.emplace_back();
    rows_by_name[entry->second].push_back(&row);
  }
  sums.reserve(rows_by_name.size());
  for (const auto& rows : rows_by_name) sums.push_back(sum_rows(rows, result.recipes));
  return sums;
}

}  // namespace hodo::regions
